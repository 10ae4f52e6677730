/* Adds hosts, ports and readable paths to a cell that is running. */
#include "run/grants_parts.h"

#include "base/text.h"
#include "policy/net.h"
#include "run/cell.h"
#include "run/door.h"
#include "run/network.h"
#include "run/tier.h"

static const enum ask_kind ask_kinds[GRANT_KINDS] = {
    [GRANT_READ] = ASK_READ,    [GRANT_NET] = ASK_HOST,        [GRANT_NET_READ] = ASK_HOST,
    [GRANT_FORWARD] = ASK_PORT, [GRANT_PUBLISH] = ASK_PUBLISH,
};

int grants_pack(const struct policy_grant *grants, size_t count, struct buf *out, struct error *err)
{
    if (count == 0 || count > GRANTS_MAX) {
        error_set(err, 0, "name between 1 and %d things to grant", GRANTS_MAX);
        return error_hint(err, "such as --net HOST, --net-read HOST, --forward PORT, "
                               "--publish PORT or --read PATH");
    }
    buf_put_u8(out, (uint8_t)count);
    for (size_t i = 0; i < count; i++) {
        buf_put_u8(out, (uint8_t)grants[i].kind);
        buf_put_string(out, grants[i].value);
    }
    return 0;
}

void wishes_free(struct wishes *wishes)
{
    for (size_t i = 0; i < wishes->count; i++) {
        free(wishes->items[i].value);
        free(wishes->items[i].subject);
    }
    wishes->count = 0;
}

int wishes_unpack(struct wishes *wishes, struct cursor *in, struct error *err)
{
    uint8_t count;
    if (!cursor_get_u8(in, &count) || count == 0 || count > GRANTS_MAX)
        return error_set(err, 0, "malformed list of grants");
    while (wishes->count < count) {
        uint8_t kind;
        char value[GRANTS_MAX_TEXT];
        if (!cursor_get_u8(in, &kind) || kind >= GRANT_KINDS ||
            !cursor_get_string(in, value, sizeof value))
            return error_set(err, 0, "a grant is malformed, or longer than %zu bytes",
                             sizeof value - 1);
        wishes->items[wishes->count++] = (struct wish){ .kind = kind, .value = xstrdup(value) };
    }
    return 0;
}

static char *spelling_of(const struct wish *wish)
{
    return xasprintf("--%s %s", policy_grant_flag(wish->kind),
                     wish->subject ? wish->subject : wish->value);
}

static bool is_from_launch(struct net_verdict verdict)
{
    return verdict.decision == POLICY_ALLOW && verdict.rule->origin.layer < LAYER_ANSWER;
}

/* Errs toward no, which costs a question at most. */
static bool was_allowed_at_launch(const struct policy *policy, const struct policy_rule *wanted,
                                  enum grant_kind kind)
{
    const struct net_rule *net = wanted->net;
    if (!net)
        return kind == GRANT_FORWARD && is_from_launch(policy_check_forward(policy, wanted->port));
    if (*net->host == '*' || policy->network.ask.count)
        return false;
    struct net_verdict verdict = policy_check_host(policy, net->host, net->port ? net->port : 443);
    const struct net_rule *had = is_from_launch(verdict) ? verdict.rule->net : NULL;
    return had && had->port == net->port && had->protocol == net->protocol &&
           (net_rule_is_whole(had) || (kind == GRANT_NET_READ && had->reads && !had->paths.count));
}

/* A tunnel is more than its host, and a URL with a path is less. The question has to show either,
 * and its answer must not cover the plain host. */
static char *subject_of(const struct policy_rule *rule)
{
    static const char *const schemes[] = {
        [NET_HTTP] = "", [NET_TLS] = "tls://", [NET_TCP] = "tcp://"
    };
    const struct net_rule *net = rule->net;
    return xasprintf("%s%s%s", net ? schemes[net->protocol] : "", rule->text,
                     net && net->paths.count ? net->paths.items[0] : "");
}

int wish_check_policy(const struct run *run, struct wish *wish, struct error *err)
{
    const struct policy_grant grant = { wish->kind, wish->value };
    cleanup_policy struct policy *scratch = policy_new("/", "/");
    const struct policy_rule *rule = policy_grant_add(scratch, &grant, LAYER_GRANT, 1, err);
    if (!rule || run_tier_check_host(run, rule, err) < 0)
        return -1;
    wish->subject = subject_of(rule);
    cleanup_free char *spelling = spelling_of(wish);
    wish->needless =
        wish->kind != GRANT_READ && (map_has(&run->asks->grants->given, spelling) ||
                                     was_allowed_at_launch(run->policy, rule, wish->kind));
    /* Under a lock, what an ask rule names may still be answered. */
    wish->layer =
        policy_grant_check(run->policy, &grant, LAYER_GRANT, err) == 0 ? LAYER_GRANT : LAYER_ANSWER;
    return wish->needless ? 0 : policy_grant_check(run->policy, &grant, wish->layer, err);
}

int wish_check_cell(const struct run *run, struct wish *wish, struct error *err)
{
    static const char *const keys[GRANT_KINDS] = {
        [GRANT_READ] = "files.read",         [GRANT_NET] = "network.allow",
        [GRANT_NET_READ] = "network.allow",  [GRANT_FORWARD] = "network.forward",
        [GRANT_PUBLISH] = "network.publish",
    };
    if (run_tier_check_grant(run, keys[wish->kind], err) < 0)
        return -1;
    return wish->kind == GRANT_READ ? grants_check_path(run, wish, err) : 0;
}

struct ask_topic wish_topic(const struct wish *wish)
{
    return (struct ask_topic){ ask_kinds[wish->kind], wish->subject, wish->kind == GRANT_NET_READ };
}

void wish_record(struct run *run, const struct wish *wish, enum record_decision decision,
                 const char *rule, const char *detail)
{
    /* A refusal goes back to the cell, which must not learn from it where a symlink leads. */
    bool as_typed = !wish->subject || (wish->kind == GRANT_READ && decision == RECORD_DENY);
    cleanup_free char *text = xasprintf("--%s: %s", policy_grant_flag(wish->kind), detail);
    run_record(run, &(struct record_event){
                        .kind = wish->kind == GRANT_READ ? RECORD_FILE : RECORD_NET,
                        .decision = decision,
                        .target = as_typed ? wish->value : wish->subject,
                        .rule = rule,
                        .detail = text,
                    });
}

void grants_revoke(struct run *run, uint64_t id)
{
    if (run->cell->phase != CELL_READY)
        return;
    run_network_revoke(run, id);
    grants_unmount(run, id);
}

static int grant_one(struct run *run, const struct wish *wish, uint64_t id, bool lasting,
                     struct error *err)
{
    const struct policy_grant grant = { wish->kind, wish->value };
    cleanup_free char *spelling = spelling_of(wish);
    if (wish->needless || map_has(&run->asks->grants->given, spelling))
        return 0;
    return wish->kind == GRANT_READ ? grants_mount(run, wish, id, lasting, err)
                                    : run_network_grant(run, &grant, wish->layer, id, err);
}

uint64_t wishes_grant(struct run *run, const struct wishes *wishes, bool lasting, const char *rule,
                      struct buf *report, struct error *err)
{
    struct run_grants *grants = run->asks->grants;
    uint64_t id = ++grants->latest_id;
    if (run->cell->phase != CELL_READY) {
        error_format(err, 0, "the run has ended");
        return 0;
    }
    for (size_t i = 0; i < wishes->count; i++) {
        if (grant_one(run, &wishes->items[i], id, lasting, err) < 0) {
            grants_revoke(run, id);
            wish_record(run, &wishes->items[i], RECORD_DENY, rule, err->message);
            return 0;
        }
    }
    const char *span = lasting ? "granted for this run" : "granted while the command runs";
    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        cleanup_free char *spelling = spelling_of(wish);
        cleanup_free char *escaped = text_escape(spelling);
        buf_printf(report, "%s: %s\n", wish->needless ? "already allowed" : span, escaped);
        if (!wish->needless)
            wish_record(run, wish, RECORD_ALLOW, rule, span);
        if (lasting && wish->kind != GRANT_READ)
            map_put(&grants->given, spelling, NULL);
    }
    return id;
}

int grants_give(struct run *run, struct cursor request, struct buf *report, struct error *err)
{
    cleanup_wishes struct wishes wishes = { 0 };
    if (wishes_unpack(&wishes, &request, err) < 0)
        return -1;
    for (size_t i = 0; i < wishes.count; i++)
        if (wish_check_policy(run, &wishes.items[i], err) < 0 ||
            wish_check_cell(run, &wishes.items[i], err) < 0)
            return -1;
    if (!wishes_grant(run, &wishes, true, "riegel grant", report, err))
        return -1;
    for (size_t i = 0; i < wishes.count; i++) {
        const struct ask_topic topic = wish_topic(&wishes.items[i]);
        ask_note_grant(run, &topic);
    }
    return 0;
}

void grants_prepare(struct run *run)
{
    run->asks->grants = xcalloc(1, sizeof *run->asks->grants);
    run_door_on(run, DOOR_ASK, grants_on_door);
}

void grants_finish(struct run *run)
{
    grants_close_door(run);
    cleanup_free struct run_grants *grants = take_ptr(&run->asks->grants);
    grants_forget_mounts(grants);
    map_free(&grants->given);
}
