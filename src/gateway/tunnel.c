/* Passes bytes between two connections, unread. */
#include "gateway/tunnel.h"

#include "gateway/inspector.h"
#include "gateway/tally.h"
#include "policy/policy.h"

struct tunnel_end {
    struct tunnel *tunnel;
    struct link *link; /* the far one is NULL while it is dialled */
    struct tunnel_end *other;
};

struct tunnel {
    struct tunnel_end near, far;
    struct dial *dial;
    struct endpoint to;
    const struct policy_rule *rule; /* NULL for a published port */
    uint64_t grant;
    bool is_upload; /* what the near end sends counts toward limits.upload */
    LIST_ENTRY(tunnel) all;
};

static LIST_HEAD(, tunnel) tunnels;

static void end_link(struct link *link, void (*how)(struct link *))
{
    if (link)
        how(link);
}

static void destroy(struct tunnel *tunnel, void (*how)(struct link *))
{
    if (tunnel->dial)
        dial_cancel(tunnel->dial);
    end_link(tunnel->near.link, how);
    end_link(tunnel->far.link, how);
    LIST_REMOVE(tunnel, all);
    free(tunnel);
}

static void on_input(void *owner)
{
    struct tunnel_end *end = owner;
    struct tunnel *tunnel = end->tunnel;
    struct link *from = end->link;
    struct link *to = end->other->link;
    if (!to)
        return;
    const char *limit = tunnel->is_upload && end == &tunnel->near
                            ? inspect_raw_upload(evbuffer_get_length(from->in))
                            : NULL;
    if (limit) {
        tally_connection(&tunnel->to, RECORD_DENY, limit, "the connection was closed", NULL);
        destroy(tunnel, link_break);
        return;
    }
    evbuffer_add_buffer(to->out, from->in);
    link_send(to);
    if (from->eof && to->eof && !evbuffer_get_length(to->in))
        destroy(tunnel, link_finish);
    else if (from->eof)
        link_end(to);
}

static bool wants_input(void *owner)
{
    const struct tunnel_end *end = owner;
    return end->other->link && !link_is_congested(end->other->link);
}

static void on_drained(void *owner)
{
    const struct tunnel_end *end = owner;
    if (end->other->link)
        link_resume(end->other->link);
}

static void on_broken(void *owner, const char *why)
{
    (void)why;
    struct tunnel_end *end = owner;
    end->link = NULL;
    destroy(end->tunnel, link_break);
}

static const struct link_ops link_ops = { on_input, wants_input, on_drained, on_broken, NULL };

static struct tunnel *tunnel_new(uint64_t grant)
{
    struct tunnel *tunnel = xmalloc(sizeof *tunnel);
    *tunnel = (struct tunnel){
        .near = { .tunnel = tunnel, .other = &tunnel->far },
        .far = { .tunnel = tunnel, .other = &tunnel->near },
        .grant = grant,
    };
    LIST_INSERT_HEAD(&tunnels, tunnel, all);
    return tunnel;
}

static void take_link(struct tunnel_end *end, struct link *link)
{
    end->link = link;
    link->reads_past_write_error = true;
    link_hand_over(link, &link_ops, end);
}

static void on_connected(void *context, struct link *link, const struct proxy *proxy)
{
    (void)proxy;
    struct tunnel *tunnel = context;
    tunnel->dial = NULL;
    tally_connection(&tunnel->to, RECORD_ALLOW, tunnel->rule->name, NULL, NULL);
    take_link(&tunnel->far, link);
    take_link(&tunnel->near, tunnel->near.link);
}

static void on_failed(void *context, const char *step, const struct refusal *failure)
{
    (void)step;
    struct tunnel *tunnel = context;
    tunnel->dial = NULL;
    tally_connection(&tunnel->to, failure->rule ? RECORD_DENY : RECORD_ALLOW,
                     failure->rule ? failure->rule : tunnel->rule->name, failure->why,
                     failure->hint);
    destroy(tunnel, link_break);
}

void tunnel_outward(struct link *link, const struct dial_plan *plan, const struct policy_rule *rule)
{
    static const struct dial_ops ops = { .connected = on_connected, .failed = on_failed };
    struct tunnel *tunnel = tunnel_new(rule->grant);
    tunnel->to = plan->to;
    tunnel->rule = rule;
    tunnel->is_upload = plan->kind != DIAL_FORWARD;
    take_link(&tunnel->near, link);
    tunnel->dial = dial_start(plan, &ops, tunnel);
}

void tunnel_inward(int host_fd, int cell_fd, uint64_t grant)
{
    struct tunnel *tunnel = tunnel_new(grant);
    take_link(&tunnel->near, link_new(cell_fd, true, &link_ops, &tunnel->near));
    take_link(&tunnel->far, link_new(host_fd, false, &link_ops, &tunnel->far));
}

void tunnel_revoke(uint64_t grant)
{
    struct tunnel *next = LIST_FIRST(&tunnels);
    for (struct tunnel *tunnel; (tunnel = next);) {
        next = LIST_NEXT(tunnel, all);
        if (tunnel->grant == grant)
            destroy(tunnel, link_break);
    }
}
