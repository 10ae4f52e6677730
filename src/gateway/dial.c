/* Opens a connection to an allowed host. */
#include "gateway/dial.h"

#include "gateway/gateway.h"
#include "gateway/http1.h"
#include "gateway/proxy.h"
#include "gateway/race.h"
#include "gateway/roots.h"
#include "gateway/tally.h"
#include "gateway/tls.h"
#include "policy/net.h"

#include <string.h>

#define HINT_PROXY "check network.proxy, or the variables https_proxy and no_proxy on the host"

struct dial {
    struct dial_plan plan;
    const struct dial_ops *ops;
    void *context;
    const struct proxy *proxy;
    const char *step; /* the one that is under way */
    struct later begin;
    struct lookup lookup;
    struct race *race;
    struct roots_wait roots;
    struct link *link;
    struct http1_reader reader;
    struct event *deadline;
};

void dial_cancel(struct dial *dial)
{
    later_cancel(&dial->begin);
    lookup_cancel(&dial->lookup);
    race_free(dial->race);
    roots_cancel(&dial->roots);
    if (dial->link)
        link_close(dial->link);
    event_free(dial->deadline);
    free(dial);
}

printf_like(3, 4) static void fail(struct dial *dial, struct refusal failure, const char *format,
                                   ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *why = xvasprintf(format, args);
    va_end(args);
    failure.why = why;
    dial->ops->failed(dial->context, dial->step, &failure);
    dial_cancel(dial);
}

static struct refusal fault(const char *hint)
{
    return (struct refusal){ .status = 502, .hint = hint };
}

static void pass(const struct dial *dial, const char *finding)
{
    if (dial->ops->passed)
        dial->ops->passed(dial->context, dial->step, finding);
}

static bool wants_tls(const struct dial *dial)
{
    return dial->plan.kind == DIAL_TLS || dial->plan.kind == DIAL_TLS_HTTP1;
}

static const struct endpoint *first_hop(const struct dial *dial)
{
    return dial->proxy ? &dial->proxy->at : &dial->plan.to;
}

static void succeed(struct dial *dial)
{
    dial->link->meter = tally_meter(dial->plan.to.host, dial->plan.to.port);
    dial->ops->connected(dial->context, take_ptr(&dial->link),
                         dial->plan.kind == DIAL_HTTP ? dial->proxy : NULL);
    dial_cancel(dial);
}

static void on_broken(void *owner, const char *why)
{
    struct dial *dial = owner;
    if (tls_certificate_failed(dial->link->ssl))
        fail(dial, fault("if a private authority signed it, add that to network.ca"),
             "the certificate of %s is not trusted: %s", dial->plan.to.host, why);
    else if (dial->link->ssl)
        fail(dial, fault(NULL), "the TLS handshake with %s failed: %s", dial->plan.to.host, why);
    else
        fail(dial, fault(dial->proxy ? HINT_PROXY : NULL), "the connection to %s broke: %s",
             first_hop(dial)->host, why);
}

static void on_handshake_input(void *owner)
{
    struct dial *dial = owner;
    if (dial->link->ssl && !link_is_handshaking(dial->link)) {
        pass(dial, tls_chose_http2(dial->link->ssl) ? "verified, HTTP/2" : "verified, HTTP/1.1");
        succeed(dial);
    } else if (dial->link->eof) {
        on_broken(dial, "the server closed the connection");
    } else if (!dial->link->ssl && evbuffer_get_length(dial->link->in)) {
        fail(dial, fault(NULL), "%s does not speak TLS on this port", dial->plan.to.host);
    }
}

static void on_roots(struct later *later)
{
    struct dial *dial = CONTAINER_OF(later, struct dial, roots.ready);
    enum tls_offer offer = dial->plan.kind == DIAL_TLS ? TLS_OFFER_HTTP2 : TLS_OFFER_HTTP1;
    link_start_tls(dial->link, tls_toward_origin(dial->plan.to.host, offer));
}

static void reach_origin(struct dial *dial)
{
    static const struct link_ops ops = { .input = on_handshake_input, .broken = on_broken };
    if (!wants_tls(dial)) {
        succeed(dial);
        return;
    }
    dial->step = "TLS";
    link_hand_over(dial->link, &ops, dial);
    if (roots_are_ready(&dial->roots))
        on_roots(&dial->roots.ready);
}

static void on_proxy_input(void *owner)
{
    struct dial *dial = owner;
    struct response_head head = { 0 };
    enum http1_result result;
    do { /* Interim responses may come first (RFC 9110, 15.2). */
        result = http1_read_response(&dial->reader, dial->link->in, "HEAD", &head);
        headers_free(&head.headers);
    } while (result == HTTP1_DONE && head.status < 200 && head.status != 101);
    struct endpoint_text proxy = endpoint_text(dial->proxy->at.host, dial->proxy->at.port);
    if (result == HTTP1_BAD || (result == HTTP1_MORE && dial->link->eof)) {
        fail(dial, fault(HINT_PROXY), "the proxy %s gave no HTTP answer", proxy.text);
    } else if (result == HTTP1_DONE && head.status == 407) {
        fail(dial, fault("put a user and password into the proxy's URL; only Basic is supported"),
             "the proxy %s %s (status 407)", proxy.text,
             dial->proxy->authorization ? "rejects the password" : "wants a password");
    } else if (result == HTTP1_DONE && head.status / 100 != 2) {
        fail(dial, fault(HINT_PROXY), "the proxy %s would not connect to %s (status %d)",
             proxy.text, dial->plan.to.host, head.status);
    } else if (result == HTTP1_DONE) {
        pass(dial, "it opened a tunnel");
        reach_origin(dial);
    }
}

static void ask_proxy(struct dial *dial)
{
    struct endpoint_text to = endpoint_text(dial->plan.to.host, dial->plan.to.port);
    struct evbuffer *out = dial->link->out;
    dial->step = "proxy";
    evbuffer_add_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", to.text, to.text);
    if (dial->proxy->authorization)
        http1_put_field(out, "Proxy-Authorization", dial->proxy->authorization);
    http1_put_text(out, "\r\n");
    link_send(dial->link);
}

static void on_raced(void *context, int fd, const struct address *address, int error)
{
    static const struct link_ops ops = { .input = on_proxy_input, .broken = on_broken };
    struct dial *dial = context;
    const struct endpoint *hop = first_hop(dial);
    race_free(take_ptr(&dial->race));
    if (fd < 0) {
        struct refusal failure = fault(dial->proxy ? HINT_PROXY : NULL);
        failure.status = error == ETIMEDOUT ? 504 : 502;
        fail(dial, failure, "cannot connect to %s%s: %s", dial->proxy ? "the proxy " : "",
             endpoint_text(hop->host, hop->port).text, strerror(error));
        return;
    }
    char text[ADDRESS_TEXT_SIZE];
    address_format(address, text);
    pass(dial, endpoint_text(text, hop->port).text);
    dial->link = link_new(fd, false, &ops, dial);
    if (dial->proxy && dial->plan.kind != DIAL_HTTP)
        ask_proxy(dial);
    else
        reach_origin(dial);
}

static void refuse_plain_text(struct dial *dial)
{
    fail(dial, (struct refusal){ 403, RULE_PLAIN_TEXT, NULL, "use https://" },
         "a credential for %s would cross the network in plain text", dial->plan.to.host);
}

/* Keeps the addresses that may be used. If there is none, the dial has failed and is gone. */
static bool check_addresses(struct dial *dial, struct addresses *found)
{
    const struct dial_plan *plan = &dial->plan;
    const char *why = NULL;
    char text[ADDRESS_TEXT_SIZE] = "";
    size_t kept = 0;
    dial->step = "address";
    for (size_t i = 0; i < found->count; i++) {
        const struct address *address = &found->items[i];
        const char *problem = policy_check_address(gateway.policy, plan->to.host, plan->to.port,
                                                   address, plan->private_ok);
        if (problem && !why) {
            why = problem;
            address_format(address, text);
        }
        if (!problem && (!plan->loopback_only || address_classify(address) == ADDRESS_LOOPBACK))
            found->items[kept++] = *address;
    }
    if ((found->count = kept))
        pass(dial, "allowed");
    else if (why)
        fail(dial, (struct refusal){ .status = 403, .rule = RULE_ADDRESS }, "%s leads to %s: %s",
             plan->to.host, text, why);
    else
        refuse_plain_text(dial);
    return kept > 0;
}

static void on_looked_up(struct later *later)
{
    struct dial *dial = CONTAINER_OF(later, struct dial, lookup.done);
    struct addresses *found = &dial->lookup.found;
    if (!found->count) {
        fail(dial, fault(dial->proxy ? HINT_PROXY : NULL), "cannot resolve %s%s: %s",
             dial->proxy ? "the proxy " : "", first_hop(dial)->host, found->failure);
        return;
    }
    char text[ADDRESS_TEXT_SIZE];
    address_format(found->items, text);
    pass(dial, text);
    if (!dial->proxy && dial->plan.kind != DIAL_FORWARD && !check_addresses(dial, found))
        return;
    dial->step = dial->proxy ? "connect to proxy" : "connect";
    dial->race = race_start(found, first_hop(dial)->port, on_raced, dial);
}

static void begin(struct later *later)
{
    struct dial *dial = CONTAINER_OF(later, struct dial, begin);
    const struct dial_plan *plan = &dial->plan;
    dial->proxy = proxy_for(&plan->to, plan->kind == DIAL_HTTP || plan->kind == DIAL_PLAIN);
    if (dial->proxy && dial->proxy->problem) {
        fail(dial, fault(HINT_PROXY), "%s", dial->proxy->problem);
        return;
    }
    if (dial->proxy && plan->loopback_only) {
        refuse_plain_text(dial);
        return;
    }
    /* A proxy resolves names by itself, but an address can be checked here. */
    struct addresses literal = { .count = 1 };
    if (dial->proxy && address_parse(plan->to.host, literal.items) &&
        !check_addresses(dial, &literal))
        return;
    if (wants_tls(dial)) {
        tls_initialise();
        roots_are_ready(NULL);
    }
    dial->step = dial->proxy ? "resolve proxy" : "resolve";
    lookup_start(&dial->lookup, first_hop(dial)->host);
}

static void on_deadline(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct dial *dial = context;
    fail(dial, (struct refusal){ .status = 504 }, "%s did not answer within %d seconds (step: %s)",
         endpoint_text(dial->plan.to.host, dial->plan.to.port).text, DIAL_TIMEOUT_MS / 1000,
         dial->step);
}

struct dial *dial_start(const struct dial_plan *plan, const struct dial_ops *ops, void *context)
{
    struct dial *dial = xmalloc(sizeof *dial);
    *dial = (struct dial){
        .plan = *plan,
        .ops = ops,
        .context = context,
        .step = "proxy",
        .begin.run = begin,
        .lookup.done.run = on_looked_up,
        .roots.ready.run = on_roots,
        .deadline = gateway_event(-1, 0, on_deadline, dial),
    };
    timer_start(dial->deadline, DIAL_TIMEOUT_MS);
    later_queue(&dial->begin);
    return dial;
}
