/* Decides whether a connection from the cell is taken at all. */
#include "gateway/admission.h"

#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/names.h"
#include "gateway/publish.h"
#include "gateway/tally.h"

static void conclude(struct admission *admission, bool admitted)
{
    admission->admitted = admitted;
    later_queue(&admission->done);
}

static void on_judged(void *context)
{
    struct admission *admission = context;
    const struct judgement *judgement = admission->judgement;
    if (judgement->allowed && admission->stage == BEFORE_CONNECT)
        judgement_carry_over(judgement);
    if (!judgement->allowed) {
        admission->refusal =
            (struct refusal){ 403, judgement->verdict.rule->name, judgement->why, judgement->hint };
        tally_connection(&admission->to, judgement->verdict.quiet ? RECORD_NOTE : RECORD_DENY,
                         admission->refusal.rule, judgement->why, judgement->hint);
    }
    conclude(admission, judgement->allowed);
}

static void judge(struct admission *admission)
{
    struct net_request facts = {
        .host = admission->service == SERVE_FORWARD ? NULL : admission->to.host,
        .port = admission->to.port,
    };
    admission->judgement = judgement_new(&facts, &admission->verdict, on_judged, admission);
    if (admission->judgement->decided)
        on_judged(admission);
}

/* A program that polls for its own server to come up is refused without a word. */
static void on_host_listener(struct call *call, struct cursor reply)
{
    struct admission *admission = CONTAINER_OF(call, struct admission, call);
    uint8_t listener;
    if (cursor_get_u8(&reply, &listener) &&
        (listener == HOST_LISTENS ||
         (listener == HOST_MAY_LISTEN && admission->verdict.decision == POLICY_ALLOW)))
        judge(admission);
    else
        conclude(admission, false);
}

static void admit_forward(struct admission *admission)
{
    if (publish_holds_port(admission->to.port)) {
        conclude(admission, false);
    } else if (admission->stage == AFTER_CONNECT) {
        judge(admission);
    } else {
        cleanup_buf struct buf port = BUF_INIT(sizeof(uint16_t));
        buf_put_u16(&port, admission->to.port);
        admission->call.done = on_host_listener;
        supervisor_call(&admission->call, GATEWAY_WHO_LISTENS, &port);
    }
}

/* On such a port a refusal can wait for the request and explain itself. On any other the client
 * may be waiting for the server to speak, so it is refused at once. */
static bool port_speaks_http(uint16_t port)
{
    POLICY_FOREACH (rule, &gateway.policy->network.allow)
        if (rule->net->port == port && rule->net->protocol == NET_HTTP)
            return true;
    return port_is_web(port) || port == 8080 || port == 8443;
}

static bool is_loopback_address(const char *host)
{
    struct address address;
    return address_parse(host, &address) && address_classify(&address) == ADDRESS_LOOPBACK;
}

void admission_start(struct admission *admission, enum admission_stage stage)
{
    static const enum service services[] = {
        [NET_HTTP] = SERVE_HTTP,
        [NET_TLS] = SERVE_TLS,
        [NET_TCP] = SERVE_TCP,
    };
    struct endpoint *to = &admission->to;
    admission->stage = stage;
    if (streq(to->host, NAMES_PROXY)) {
        admission->service = SERVE_PROXY;
        conclude(admission, true);
        return;
    }
    admission->verdict = policy_check_host(gateway.policy, to->host, to->port);
    admission->service = services[admission->verdict.protocol];
    bool allowed = admission->verdict.decision == POLICY_ALLOW;
    bool local = host_is_localhost(to->host);
    if (local && !allowed) {
        /* A rule that denies the port by name also stands against network.forward. */
        if (admission->verdict.decision != POLICY_DENY || !admission->verdict.rule->net)
            admission->verdict = policy_check_forward(gateway.policy, to->port);
        admission->service = SERVE_FORWARD;
        text_copy(to->host, sizeof to->host, "localhost");
        admit_forward(admission);
    } else if (!allowed && is_loopback_address(to->host)) {
        conclude(admission, false);
    } else if (allowed || (admission->service == SERVE_HTTP &&
                           (stage == AFTER_CONNECT || port_speaks_http(to->port)))) {
        conclude(admission, true);
    } else {
        judge(admission);
    }
}

void admission_free(struct admission *admission)
{
    later_cancel(&admission->done);
    supervisor_cancel(&admission->call);
    judgement_free(take_ptr(&admission->judgement));
}
