/* riegel-gateway: the one way out of a cell. The supervisor starts it; see gateway/wire.h. */
#include "base/text.h"
#include "gateway/authority.h"
#include "gateway/capture.h"
#include "gateway/diagnose.h"
#include "gateway/gateway.h"
#include "gateway/inspector.h"
#include "gateway/proxy.h"
#include "gateway/publish.h"
#include "gateway/roots.h"
#include "gateway/sandbox.h"
#include "gateway/side.h"
#include "gateway/supervisor.h"
#include "gateway/tls.h"
#include "gateway/tunnel.h"
#include "policy/policy.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

enum { SPARE_DESCRIPTORS = 64, HEAP_SLACK = 4 << 20 };

static int on_setup(void *context, struct message *message, struct error *err)
{
    (void)context;
    cleanup_free char *authority = NULL;
    cleanup_free char *tls_proxy = NULL;
    cleanup_free char *plain_proxy = NULL;
    cleanup_free char *bypass = NULL;
    struct cursor *in = &message->body;
    if (gateway.policy || !cursor_dup_string(in, &authority) ||
        !cursor_dup_string(in, &tls_proxy) || !cursor_dup_string(in, &plain_proxy) ||
        !cursor_dup_string(in, &bypass))
        return error_set(err, 0, "malformed set-up");
    if (!(gateway.policy = policy_unpack_file(message->fds[0], err)) ||
        inspect_start(gateway.events, gateway.policy, GATEWAY_FD_INSPECTION, err) < 0)
        return -1;
    authority_set(take_ptr(&authority));
    proxy_configure(tls_proxy, plain_proxy, bypass);
    capture_open();
    supervisor_send(GATEWAY_READY, NULL);
    return 0;
}

static int on_grant(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    uint8_t kind;
    uint8_t layer;
    cleanup_free char *value = NULL;
    struct cursor *in = &message->body;
    if (!cursor_get_u64(in, &id) || !cursor_get_u8(in, &kind) || !cursor_get_u8(in, &layer) ||
        !cursor_dup_string(in, &value))
        return error_set(err, 0, "malformed grant");
    struct policy_grant grant = { kind, value };
    return policy_grant_add(gateway.policy, &grant, layer, id, err) ? 0 : -1;
}

static int on_revoke(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    if (!cursor_get_u64(&message->body, &id) || !id)
        return error_set(err, 0, "malformed grant");
    exchange_revoke(id);
    tunnel_revoke(id);
    publish_revoke(id);
    policy_grant_remove(gateway.policy, id);
    return 0;
}

/* Each connection from the cell may need a second one outward. */
static void claim_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_cur < 2 * GATEWAY_MAX_CONNECTIONS + SPARE_DESCRIPTORS)
        gateway.max_connections = limit.rlim_cur * 15 / 32;
}

static int open_loop(void)
{
    struct event_config *config = event_config_new();
    if (!config)
        return -1;
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    gateway.events = event_base_new_with_config(config);
    event_config_free(config);
    return gateway.events ? event_base_priority_init(gateway.events, 2) : -1;
}

static _Noreturn void serve(void)
{
    static const struct message_rule rules[] = {
        [GATEWAY_SETUP] = { CHANNEL_MAX_BODY, 1, on_setup },
        [GATEWAY_REPLY] = { CHANNEL_MAX_BODY, 0, supervisor_on_reply },
        [GATEWAY_ROOTS] = { 0, 1, roots_on_message },
        [GATEWAY_GRANT] = { CHANNEL_MAX_BODY, 0, on_grant },
        [GATEWAY_REVOKE] = { 8, 0, on_revoke },
        [GATEWAY_PUBLISH] = { 12, 1, publish_on_add },
        [GATEWAY_DIAGNOSE] = { CHANNEL_MAX_BODY, 0, diagnose_on_message },
    };
    struct error err = { 0 };
    signal(SIGPIPE, SIG_IGN);
    /* Buffers come and go by the megabyte; handing each back to the kernel would cost the most. */
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK);
    mallopt(M_MMAP_THRESHOLD, HEAP_SLACK);
    claim_descriptors();
    if (open_loop() < 0)
        _exit(1);
    supervisor_open(rules, ARRAY_SIZE(rules));
    if (sandbox_enter(&err) < 0)
        gateway_exit(&err);
    while (event_base_loop(gateway.events, EVLOOP_ONCE) == 0)
        later_run_all();
    error_set(&err, errno, "the event loop failed");
    gateway_exit(&err);
}

int main(int argc, char **argv)
{
    struct error err = { 0 };
    int type;
    if (argc == 2 && streq(argv[1], GATEWAY_MAKE_AUTHORITY)) {
        tls_initialise();
        if (authority_make(&err) == 0)
            return 0;
    } else if (argc == 1 && getsockopt(GATEWAY_FD_SUPERVISOR, SOL_SOCKET, SO_TYPE, &type,
                                       &(socklen_t){ sizeof type }) == 0) {
        serve();
    } else {
        error_set(&err, 0, "riegel-gateway is started by riegel, not by hand");
    }
    error_print(&err);
    return 2;
}
