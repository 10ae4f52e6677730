/* Publishes ports of the cell that nobody named in advance: `publish: auto`, and a login's. */
#include "run/publish.h"

#include "base/text.h"
#include "cell/listeners.h"
#include "record/event.h"
#include "run/network.h"

enum {
    MAX_AUTOMATIC = 32,
    NEIGHBOURS_TRIED = 100,
    FIRST_UNPRIVILEGED = 1024,
    LOW_PORT_SHIFT = 8000
};

/* Apart from the ids of asks and grants, which count up from 1. These are never taken back. */
#define GRANT_ID UINT64_MAX

struct run_publish {
    uint16_t seen[MAX_AUTOMATIC];
    size_t count;
};

static const struct policy_rule *find_published(const struct run *run, uint16_t port)
{
    POLICY_FOREACH (rule, &run->policy->network.publish)
        if (rule->port == port)
            return rule;
    return NULL;
}

static int publish(struct run *run, unsigned host_port, uint16_t port, struct error *err)
{
    cleanup_free char *ports = xasprintf("%u:%u", host_port, port);
    return run_network_grant(run, &(struct policy_grant){ GRANT_PUBLISH, ports }, LAYER_GRANT,
                             GRANT_ID, err);
}

int run_publish_port(struct run *run, uint16_t port, struct error *err)
{
    const struct policy_rule *rule = find_published(run, port);
    return rule && rule->host_port == port ? 0 : publish(run, port, port, err);
}

static void publish_nearby(struct run *run, uint16_t port)
{
    struct error err;
    unsigned first = port < FIRST_UNPRIVILEGED ? port + (unsigned)LOW_PORT_SHIFT : port;
    for (unsigned host_port = first; host_port <= UINT16_MAX; host_port++) {
        if (publish(run, host_port, port, &err) == 0) {
            cleanup_free char *target = xasprintf("localhost:%u", host_port);
            say("the cell's port %u is at http://%s/", port, target);
            run_record(run, &(struct record_event){ .kind = RECORD_NET,
                                                    .decision = RECORD_ALLOW,
                                                    .target = target,
                                                    .rule = "network.publish auto" });
            return;
        }
        if (err.code != EADDRINUSE || host_port == first + NEIGHBOURS_TRIED)
            break;
    }
    say("the cell's port %u is not published: %s", port, err.message);
}

static int on_port(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    struct run_publish *ports = run->publish;
    uint16_t port;
    if (!cursor_get_u16(&message->body, &port))
        return error_set(err, 0, "malformed report of a port");
    for (size_t i = 0; i < ports->count; i++)
        if (ports->seen[i] == port)
            return 0;
    if (ports->count == MAX_AUTOMATIC || find_published(run, port))
        return 0;
    ports->seen[ports->count++] = port;
    publish_nearby(run, port);
    if (ports->count == MAX_AUTOMATIC)
        say("%d ports are published; for another: riegel grant --publish PORT", MAX_AUTOMATIC);
    return 0;
}

static int prepare(struct run *run, struct error *err)
{
    static const struct message_rule rules[] = {
        [LISTENERS_PORT] = { .max_length = 2, .handle = on_port },
    };
    int ends[2];
    if (!run->policy->network.publish_auto)
        return 0;
    if (channel_pair(ends, err) < 0)
        return -1;
    run->publish = xcalloc(1, sizeof *run->publish);
    run->plan.trap_listen = true;
    cell_plan_attach(&run->plan, LISTENERS_CHANNEL, ends[1]);
    return run_serve(run, ends[0], "the cell's first process", rules, ARRAY_SIZE(rules), err);
}

static void finish(struct run *run)
{
    free(take_ptr(&run->publish));
}

const struct run_part publish_part = { .prepare = prepare, .finish = finish };
