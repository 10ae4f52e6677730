/* Moves one request and its response between their two sides. */
#include "gateway/side.h"

#include "base/text.h"
#include "gateway/answer.h"
#include "gateway/gateway.h"
#include "gateway/inspector.h"
#include "gateway/judgement.h"
#include "gateway/pool.h"
#include "gateway/request.h"
#include "gateway/tls.h"
#include "gateway/websocket.h"

enum { MAX_REPLAY_BYTES = 64 * 1024, MAX_RETRIES = 3 };

static LIST_HEAD(, exchange) exchanges;
static size_t exchange_count;

static bool is_empty(struct evbuffer *buffer)
{
    return evbuffer_get_length(buffer) == 0;
}

static void empty(struct evbuffer *buffer)
{
    evbuffer_drain(buffer, SIZE_MAX);
}

void exchange_wake(struct exchange *x)
{
    later_queue(&x->step);
}

bool response_has_body(const struct exchange *x)
{
    return x->response.status != 204 && x->response.status != 304 &&
           !(x->request.method && streq(x->request.method, "HEAD"));
}

static void drop_replay(struct exchange *x)
{
    if (x->replay)
        evbuffer_free(take_ptr(&x->replay));
}

static void detach(struct exchange *x, enum direction to, bool complete)
{
    struct side *side = take_ptr(&x->sides[to]);
    if (side) {
        side->x = NULL;
        side->ops->detach(side, complete);
    }
}

static void drop_origin(struct exchange *x)
{
    pool_leave(x);
    detach(x, TO_ORIGIN, x->flows[TO_ORIGIN].end_written && x->flows[TO_CLIENT].end_received);
}

/* Keeps the flow's buffers and hooks, and forgets its progress. */
static void rewind_flow(struct flow *flow)
{
    empty(flow->unsent);
    flow->sent_bytes = 0;
    flow->head_sent = flow->head_written = flow->end_sent = flow->end_written = false;
}

static void drop_response(struct exchange *x)
{
    struct flow *flow = &x->flows[TO_CLIENT];
    drop_origin(x);
    rewind_flow(flow);
    empty(flow->received);
    headers_free(&flow->trailers);
    flow->head_received = flow->head_seen = flow->end_received = flow->end_seen = false;
    flow->paused = false;
}

/* --- The verdict --- */

void exchange_describe(const struct exchange *x, struct net_request *facts)
{
    *facts = (struct net_request){
        .host = x->host,
        .port = x->port,
        .method = x->request.method,
        .path = x->request.path,
        .query = x->request.query,
        .has_body = x->request.length != 0,
        .upgrade = x->request.upgrade != NULL,
    };
}

static bool allows_method(const char *method, void *context)
{
    struct net_request facts = *(const struct net_request *)context;
    facts.method = method;
    return policy_check_request(gateway.policy, &facts).decision == POLICY_ALLOW;
}

static void on_judged(void *context)
{
    struct exchange *x = context;
    if (x->over)
        return;
    x->allowed = x->judgement->allowed;
    x->flows[TO_ORIGIN].head_received = x->allowed;
    x->flows[TO_ORIGIN].head_seen = false;
    x->denial_due = !x->allowed;
    exchange_wake(x);
}

void exchange_judge(struct exchange *x, const struct net_request *facts)
{
    static const struct refusal overridden = {
        403, RULE_OVERRIDE, "the request asks the server to use a method that is not allowed",
        "send the request with that method itself"
    };
    if (x->over)
        return;
    struct net_request own;
    if (facts)
        own = *facts;
    else
        exchange_describe(x, &own);
    struct net_verdict verdict = policy_check_request(gateway.policy, &own);
    if (verdict.decision != POLICY_DENY &&
        !request_check_overrides(&x->request, allows_method, &own)) {
        exchange_refuse(x, &overridden);
        return;
    }
    x->allowed = x->flows[TO_ORIGIN].head_received = false;
    judgement_free(x->judgement);
    x->judgement = judgement_new(&own, &verdict, on_judged, x);
    if (x->judgement->decided)
        on_judged(x);
}

void exchange_revoke(uint64_t grant)
{
    struct exchange *x;
    LIST_FOREACH(x, &exchanges, all)
    if (x->judgement && x->judgement->verdict.rule->grant == grant)
        exchange_abort(x);
}

/* --- What hooks call --- */

static void upgrade(struct exchange *x)
{
    struct flow *flow = &x->flows[TO_ORIGIN];
    x->upgraded = true;
    flow->promised = LENGTH_UNKNOWN;
    flow->end_received = flow->end_seen = flow->end_sent = flow->end_written = false;
}

/* The first would send the client looking for QUIC; the second is ours to say. */
static void clean_response(struct headers *headers)
{
    headers_remove(headers, "alt-svc");
    headers_remove(headers, "riegel-denied");
}

void exchange_send_head(struct exchange *x, enum direction to)
{
    struct flow *flow = &x->flows[to];
    struct headers *headers = to == TO_ORIGIN ? &x->request.headers : &x->response.headers;
    if (x->over || flow->head_sent)
        return;
    if (!x->allowed || !headers_are_valid(headers)) {
        exchange_fail(x, 502, "a header holds characters that cannot be sent",
                      "check the value of the credential");
        return;
    }
    flow->head_sent = true;
    exchange_wake(x);
    if (to == TO_CLIENT) {
        clean_response(headers);
        flow->promised = response_has_body(x) ? x->response.length : 0;
        if (x->response.status == 101)
            upgrade(x);
        return;
    }
    if (flow->hooks.message || x->flows[TO_CLIENT].hooks.message)
        headers_remove(headers, "sec-websocket-extensions");
    flow->promised = x->request.length;
    pool_join(x);
}

void exchange_send_body(struct exchange *x, enum direction to, struct evbuffer *data)
{
    struct flow *flow = &x->flows[to];
    if (x->over || flow->end_sent) {
        empty(data);
        return;
    }
    flow->sent_bytes += evbuffer_get_length(data);
    evbuffer_add_buffer(flow->unsent, data);
    exchange_wake(x);
}

void exchange_send_end(struct exchange *x, enum direction to)
{
    x->flows[to].end_sent |= !x->over;
    exchange_wake(x);
}

void exchange_send_message(struct exchange *x, enum direction to, enum websocket_opcode opcode,
                           struct evbuffer *payload)
{
    struct evbuffer *frame = gateway_buffer();
    websocket_put(frame, to == TO_ORIGIN, opcode, payload);
    exchange_send_body(x, to, frame);
    evbuffer_free(frame);
}

void exchange_pause(struct exchange *x, enum direction to, bool paused)
{
    x->flows[to].paused = paused;
    exchange_wake(x);
}

void exchange_restart(struct exchange *x)
{
    if (x->over || x->flows[TO_CLIENT].head_sent)
        return;
    drop_response(x);
    drop_replay(x);
    headers_free(&x->response.headers);
    rewind_flow(&x->flows[TO_ORIGIN]);
    x->origin_failure = NULL;
}

void exchange_abort(struct exchange *x)
{
    x->aborted |= !x->over;
    x->over = true;
    exchange_wake(x);
}

void exchange_answer(struct exchange *x, int status, const struct headers *headers,
                     struct cursor body)
{
    struct flow *flow = &x->flows[TO_CLIENT];
    if (x->over || flow->head_sent) {
        exchange_abort(x);
        return;
    }
    /* The arguments may borrow from the response that they replace. */
    struct response_head head = { .status = status, .length = (int64_t)body.left };
    for (size_t i = 0; headers && i < headers->count; i++)
        headers_add(&head.headers, headers->items[i].name, headers->items[i].value);
    char date[32];
    evutil_date_rfc1123(date, sizeof date, NULL);
    headers_set(&head.headers, "Date", date); /* RFC 9110, 6.6.1 */
    struct evbuffer *copy = gateway_buffer();
    evbuffer_add(copy, body.at, body.left);
    drop_response(x);
    headers_free(&x->response.headers);
    x->response = head;
    if (response_has_body(x))
        exchange_send_body(x, TO_CLIENT, copy);
    evbuffer_free(copy);
    flow->promised = (int64_t)flow->sent_bytes;
    flow->head_sent = flow->end_sent = x->over = true;
    exchange_wake(x);
}

/* --- What sides call --- */

bool exchange_wants(const struct exchange *x, enum direction to)
{
    const struct flow *flow = &x->flows[to];
    struct side *side = x->sides[to];
    if (x->over || flow->paused || !is_empty(flow->received))
        return false;
    if (!flow->head_sent)
        return flow->hooks.body && x->response.status != 101;
    return side && flow->head_written && is_empty(flow->unsent) && !side->ops->congested(side);
}

/* RFC 9110, 15.2. A 100 is the gateway's own to give. Where a hook would have to see the fields,
 * which may hold a key, only the status goes on. */
void exchange_pass_interim(struct exchange *x, bool from_http2)
{
    struct side *client = x->sides[TO_CLIENT];
    if (x->flows[TO_CLIENT].hooks.head)
        headers_free(&x->response.headers);
    clean_response(&x->response.headers);
    if (client && client->ops->interim && !x->over && x->response.status > 101)
        client->ops->interim(client, &x->response, from_http2);
    headers_free(&x->response.headers);
}

void exchange_attach(struct exchange *x, struct side *origin)
{
    origin->x = x;
    x->sides[TO_ORIGIN] = origin;
    exchange_wake(x);
}

void exchange_lose_client(struct exchange *x)
{
    x->sides[TO_CLIENT]->x = NULL;
    x->sides[TO_CLIENT] = NULL;
    if (!x->flows[TO_CLIENT].end_written || !x->flows[TO_ORIGIN].end_received)
        x->over = x->aborted = true;
    exchange_wake(x);
}

static bool may_retry(const struct exchange *x, enum retry retry)
{
    const struct flow *flow = &x->flows[TO_ORIGIN];
    uint64_t written = flow->sent_bytes - evbuffer_get_length(flow->unsent);
    return retry != RETRY_NEVER && !x->over && !x->flows[TO_CLIENT].head_received &&
           x->retries < MAX_RETRIES &&
           written == (x->replay ? evbuffer_get_length(x->replay) : 0) &&
           (retry == RETRY_UNPROCESSED || !flow->head_written ||
            header_lists("GET HEAD OPTIONS PUT DELETE", x->request.method));
}

void exchange_lose_origin(struct exchange *x, const char *why, enum retry retry)
{
    struct flow *flow = &x->flows[TO_ORIGIN];
    x->sides[TO_ORIGIN]->x = NULL;
    x->sides[TO_ORIGIN] = NULL;
    exchange_wake(x);
    if (may_retry(x, retry)) {
        x->retries++;
        if (x->replay)
            evbuffer_prepend_buffer(flow->unsent, x->replay);
        flow->head_written = flow->end_written = false;
        headers_free(&x->response.headers);
        pool_join(x);
    } else if (!x->over) {
        cleanup_free char *text = xasprintf("the connection to %s broke: %s", x->host, why);
        x->origin_failure = headers_keep(&x->request.headers, text, strlen(text));
    }
}

/* --- The step --- */

static void deliver_messages(struct exchange *x, enum direction to)
{
    static const struct refusal bad_frame = {
        400, RULE_PROTOCOL, "a WebSocket message is malformed, compressed or larger than 32 MiB",
        NULL
    };
    struct flow *flow = &x->flows[to];
    if (!flow->frames)
        flow->frames = websocket_reader_new(to == TO_ORIGIN);
    struct evbuffer *payload = gateway_buffer();
    enum websocket_opcode opcode;
    int got = 0;
    while (!x->over && !flow->paused &&
           (got = websocket_read(flow->frames, flow->received, &opcode, payload)) > 0) {
        if (flow->hooks.message)
            flow->hooks.message(x, opcode, payload);
        else
            exchange_send_message(x, to, opcode, payload);
        empty(payload);
    }
    evbuffer_free(payload);
    if (got < 0)
        exchange_refuse(x, &bad_frame);
}

static void deliver_body(struct exchange *x, enum direction to)
{
    struct flow *flow = &x->flows[to];
    if (x->upgraded && (flow->hooks.message || flow->frames)) {
        deliver_messages(x, to);
    } else if (!is_empty(flow->received) && flow->hooks.body) {
        flow->hooks.body(x, flow->received);
        empty(flow->received);
    } else if (!is_empty(flow->received)) {
        exchange_send_body(x, to, flow->received);
    }
}

/* Shows what has been received to the hooks, any of which may change everything. */
static void deliver(struct exchange *x, enum direction to)
{
    struct flow *flow = &x->flows[to];
    if (!x->over && flow->head_received && !flow->head_seen) {
        flow->head_seen = true;
        if (flow->hooks.head)
            flow->hooks.head(x);
        else
            exchange_send_head(x, to);
    }
    if (x->over || flow->paused ||
        (!flow->head_sent && (!flow->hooks.body || x->response.status == 101)))
        return;
    deliver_body(x, to);
    if (!x->over && !flow->paused && flow->end_received && !flow->end_seen) {
        flow->end_seen = true;
        (to == TO_ORIGIN ? request_clean_trailers : clean_response)(&flow->trailers);
        if (flow->hooks.end)
            flow->hooks.end(x);
        else
            exchange_send_end(x, to);
    }
}

static void keep_for_replay(struct exchange *x)
{
    struct flow *flow = &x->flows[TO_ORIGIN];
    if (flow->sent_bytes > MAX_REPLAY_BYTES || flow->promised > MAX_REPLAY_BYTES ||
        x->flows[TO_CLIENT].head_received) {
        drop_replay(x);
        return;
    }
    if (!x->replay)
        x->replay = gateway_buffer();
    evbuffer_add(x->replay, evbuffer_pullup(flow->unsent, -1), evbuffer_get_length(flow->unsent));
}

static bool keeps_promise(const struct flow *flow)
{
    uint64_t promised = (uint64_t)flow->promised;
    return flow->promised == LENGTH_UNKNOWN ||
           (flow->end_sent ? flow->sent_bytes == promised : flow->sent_bytes <= promised);
}

static void write_out(struct exchange *x, enum direction to)
{
    struct flow *flow = &x->flows[to];
    struct side *side = x->sides[to];
    if (!side || !flow->head_sent || x->aborted)
        return;
    if (!keeps_promise(flow) || (flow->end_sent && !headers_are_valid(&flow->trailers))) {
        exchange_fail(x, 502, "a body does not match its head", NULL);
        return;
    }
    if (!flow->head_written) {
        flow->head_written = true;
        if (to == TO_ORIGIN && !x->recorded)
            answer_record(x, RECORD_ALLOW,
                          x->judgement ? x->judgement->verdict.rule->name : "credentials", NULL,
                          NULL);
        x->recorded |= to == TO_ORIGIN;
        side->ops->head(side);
        if (x->sides[to] != side || !flow->head_written)
            return;
    }
    if (!is_empty(flow->unsent)) {
        if (to == TO_ORIGIN)
            keep_for_replay(x);
        side->ops->body(side, flow->unsent);
    }
    if (flow->end_sent && !flow->end_written) {
        flow->end_written = true;
        side->ops->end(side);
    }
}

static void destroy(struct exchange *x)
{
    x->over = true;
    drop_origin(x);
    detach(x, TO_CLIENT, !x->aborted);
    if (x->release)
        x->release(x);
    for (size_t i = 0; i < ARRAY_SIZE(x->flows); i++) {
        evbuffer_free(x->flows[i].received);
        evbuffer_free(x->flows[i].unsent);
        headers_free(&x->flows[i].trailers);
        websocket_reader_free(x->flows[i].frames);
    }
    headers_free(&x->request.headers);
    headers_free(&x->response.headers);
    judgement_free(x->judgement);
    drop_replay(x);
    later_cancel(&x->step);
    LIST_REMOVE(x, all);
    exchange_count--;
    free(x);
}

/* A server that says yes before it has read the whole request still gets the rest. */
static bool is_done(const struct exchange *x)
{
    return x->aborted ||
           (x->flows[TO_CLIENT].end_written &&
            (x->flows[TO_ORIGIN].end_written || !x->sides[TO_ORIGIN] || x->response.status >= 300));
}

static void begin(struct exchange *x)
{
    x->begun = true;
    tls_initialise();
    if (!x->over && !x->internal &&
        (policy_check_host(gateway.policy, x->host, x->port).decision == POLICY_DENY ||
         !inspect_request(x)))
        exchange_judge(x, NULL);
}

static void step(struct later *later)
{
    struct exchange *x = CONTAINER_OF(later, struct exchange, step);
    if (!x->begun)
        begin(x);
    if (x->denial_due && !x->over)
        answer_denial(x);
    x->denial_due = false;
    if (x->flows[TO_CLIENT].head_received)
        drop_replay(x);
    deliver(x, TO_ORIGIN);
    deliver(x, TO_CLIENT);
    write_out(x, TO_ORIGIN);
    write_out(x, TO_CLIENT);
    if (x->origin_failure && !x->flows[TO_CLIENT].end_received)
        exchange_fail(x, 502, x->origin_failure, NULL);
    if (is_done(x)) {
        destroy(x);
        return;
    }
    if (x->sides[TO_CLIENT] && exchange_wants(x, TO_ORIGIN))
        x->sides[TO_CLIENT]->ops->resume(x->sides[TO_CLIENT]);
    if (x->sides[TO_ORIGIN] && exchange_wants(x, TO_CLIENT))
        x->sides[TO_ORIGIN]->ops->resume(x->sides[TO_ORIGIN]);
}

struct exchange *exchange_new(struct side *client, const struct arrival *arrival,
                              struct request_head *head, const struct refusal *refusal)
{
    static const struct refusal too_many = { 503, RULE_LIMIT, "4096 requests are open already",
                                             "send fewer requests at once" };
    struct exchange *x = xmalloc(sizeof *x);
    *x = (struct exchange){ .request = *head, .step.run = step, .internal = !arrival };
    *head = (struct request_head){ 0 };
    for (size_t i = 0; i < ARRAY_SIZE(x->flows); i++) {
        x->flows[i].received = gateway_buffer();
        x->flows[i].unsent = gateway_buffer();
    }
    x->sides[TO_CLIENT] = client;
    client->x = x;
    LIST_INSERT_HEAD(&exchanges, x, all);
    exchange_count++;
    exchange_wake(x);
    if (!arrival)
        return x;

    x->host = headers_keep(&x->request.headers, arrival->to.host, strlen(arrival->to.host));
    x->port = arrival->to.port;
    x->tls = arrival->tls;
    if (refusal)
        x->request.method = NULL;
    else
        refusal = request_normalise(x, arrival);
    if (refusal || exchange_count > GATEWAY_MAX_EXCHANGES)
        exchange_refuse(x, refusal ? refusal : &too_many);
    return x;
}
