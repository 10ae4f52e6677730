/* Makes the relay the cell's command, and keeps it told of the run's ports. */
#include "run/guest.h"

#include "base/inside.h"
#include "base/text.h"
#include "base/guestwire.h"
#include "policy/net.h"

#include <fcntl.h>
#include <sys/socket.h>

/* With 22, an attempt at ssh is asked about or recorded, as in a native cell. */
static const uint16_t usual_ports[] = { 443, 80, 22 };

struct run_guest {
    int ports_fd;
};

struct port_list {
    struct map seen;
    struct buf packed;
};

static uint32_t entry_of(enum wire_port kind, uint16_t port)
{
    return (uint32_t)kind << 16 | port;
}

static bool is_listed(const struct port_list *list, enum wire_port kind, uint16_t port)
{
    return map_find(&list->seen, &(uint32_t){ entry_of(kind, port) }, sizeof(uint32_t));
}

static void add_port(struct port_list *list, enum wire_port kind, uint16_t port)
{
    /* A port that went both ways would go round for ever. */
    if (!port || is_listed(list, kind, port) ||
        (kind == PORT_FORWARDED && is_listed(list, PORT_PUBLISHED, port)))
        return;
    map_insert(&list->seen, &(uint32_t){ entry_of(kind, port) }, sizeof(uint32_t));
    buf_put_u8(&list->packed, (uint8_t)kind);
    buf_put_u16(&list->packed, port);
}

static void add_rules(struct port_list *list, const struct policy_list *rules)
{
    POLICY_FOREACH (rule, rules) {
        const char *host = rule->net->host;
        bool local =
            streq(host, "localhost") || ends_with(host, ".localhost") || streq(host, "127.0.0.1");
        add_port(list, local ? PORT_FORWARDED : PORT_NAMED, rule->net->port);
    }
}

int run_guest_send_ports(struct run *run, struct error *err)
{
    if (!run->guest)
        return 0;
    const struct policy *policy = run->policy;
    struct port_list list = { .packed = BUF_INIT(3 * (size_t)WIRE_MAX_PORTS) };
    for (size_t i = 0; i < ARRAY_SIZE(usual_ports); i++)
        add_port(&list, PORT_NAMED, usual_ports[i]);
    POLICY_FOREACH (rule, &policy->network.publish)
        add_port(&list, PORT_PUBLISHED, rule->port);
    POLICY_FOREACH (rule, &policy->network.forward)
        add_port(&list, PORT_FORWARDED, rule->port);
    add_rules(&list, &policy->network.allow);
    add_rules(&list, &policy->network.ask);
    map_free(&list.seen);
    cleanup_buf struct buf packed = list.packed;
    if (packed.overflow)
        return error_set(err, 0, "a guest can have at most %d ports", WIRE_MAX_PORTS);
    if (channel_send(run->guest->ports_fd, WIRE_PORTS, &packed) < 0)
        return error_set(err, errno, "cannot tell the guest of its ports");
    return 0;
}

static int plan_relay(struct run *run, const char *role, const struct strv *engine,
                      struct error *err)
{
    struct cell_plan *plan = &run->plan;
    cleanup_free char *program = places_own_file("riegel-guest", err);
    int ends[2];
    if (!program || channel_pair(ends, err) < 0)
        return -1;
    run->guest = xmalloc(sizeof *run->guest);
    run->guest->ports_fd = ends[0];
    cell_plan_pass(plan, RELAY_FD_PORTS, ends[1]);
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
        return error_set(err, errno, "cannot set up the relay");
    cell_plan_add(plan, CELL_BIND, INSIDE_GUEST, program, 0)->reason = "riegel itself";
    strv_add(&plan->relay, INSIDE_GUEST);
    strv_add(&plan->relay, role);
    strv_push(&plan->relay, xasprintf("%zu", engine->count));
    for (size_t i = 0; i < engine->count; i++)
        strv_add(&plan->relay, engine->items[i]);
    return run_guest_send_ports(run, err);
}

int run_guest_within(struct run *run, const struct strv *engine, struct error *err)
{
    return plan_relay(run, "relay", engine, err);
}

int run_guest_remote(struct run *run, const struct strv *engine, int fd, struct error *err)
{
    cell_plan_pass(&run->plan, RELAY_FD_STREAM, fd);
    return plan_relay(run, "remote-relay", engine, err);
}

int run_guest_beside(struct run *run, struct guest_ends *ends, struct error *err)
{
    int stream[2];
    int log[2];
    *ends = (struct guest_ends){ -1, -1 };
    if (plan_relay(run, "relay", &(struct strv){ 0 }, err) < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) < 0)
        return error_set(err, errno, "cannot make the channel to the guest");
    cell_plan_pass(&run->plan, RELAY_FD_STREAM, stream[0]);
    cleanup_fd int stream_fd = stream[1];
    if (pipe2(log, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot make the channel to the guest");
    cell_plan_pass(&run->plan, RELAY_FD_LOG, log[0]);
    *ends = (struct guest_ends){ take_fd(&stream_fd), log[1] };
    return 0;
}

void run_guest_close(struct run *run)
{
    if (run->guest)
        close_fd(&run->guest->ports_fd);
    free(take_ptr(&run->guest));
}
