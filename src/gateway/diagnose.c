/* Connects to a host as for a request, and reports each step. */
#include "gateway/diagnose.h"

#include "gateway/dial.h"
#include "gateway/gateway.h"
#include "gateway/supervisor.h"
#include "policy/net.h"

static void report(bool passed, bool last, const char *step, const char *finding, const char *hint)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u8(&body, passed);
    buf_put_u8(&body, last);
    buf_put_string(&body, step);
    buf_put_string(&body, finding);
    buf_put_string(&body, hint);
    supervisor_send(GATEWAY_STEP, &body);
}

static void on_connected(void *context, struct link *link, const struct proxy *proxy)
{
    (void)context, (void)proxy;
    link_finish(link);
    report(true, true, "", "", NULL);
}

static void on_failed(void *context, const char *step, const struct refusal *failure)
{
    (void)context;
    report(false, true, step, failure->why, failure->hint);
}

static void on_passed(void *context, const char *step, const char *finding)
{
    (void)context;
    report(true, false, step, finding, NULL);
}

int diagnose_on_message(void *context, struct message *message, struct error *err)
{
    (void)context;
    static const struct dial_ops ops = { on_connected, on_failed, on_passed };
    struct dial_plan plan = { 0 };
    uint8_t tls;
    if (!cursor_get_string(&message->body, plan.to.host, sizeof plan.to.host) ||
        !cursor_get_u16(&message->body, &plan.to.port) || !cursor_get_u8(&message->body, &tls))
        return error_set(err, 0, "malformed request for a diagnosis");
    struct net_verdict verdict = policy_check_host(gateway.policy, plan.to.host, plan.to.port);
    plan.private_ok = verdict.private_ok;
    plan.kind = verdict.protocol != NET_HTTP ? DIAL_STREAM : tls ? DIAL_TLS : DIAL_HTTP;
    dial_start(&plan, &ops, NULL);
    return 0;
}
