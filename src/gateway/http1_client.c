/* An HTTP/1.1 connection from the cell: one exchange at a time. */
#include "gateway/client.h"

#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/http1.h"
#include "gateway/intake.h"

enum { HALF_CLOSED_MS = 30000 };

struct http1_client {
    struct side side;
    struct link *link;
    struct arrival arrival;
    struct http1_reader reader;
    bool in_body; /* without an exchange, the body is read and dropped */
    bool owes_continue, chunked, closing;
};

static const struct {
    int status;
    const char *reason;
} reasons[] = {
    { 101, "Switching Protocols" },
    { 102, "Processing" },
    { 103, "Early Hints" },
    { 200, "OK" },
    { 201, "Created" },
    { 202, "Accepted" },
    { 204, "No Content" },
    { 206, "Partial Content" },
    { 301, "Moved Permanently" },
    { 302, "Found" },
    { 304, "Not Modified" },
    { 307, "Temporary Redirect" },
    { 400, "Bad Request" },
    { 401, "Unauthorized" },
    { 403, "Forbidden" },
    { 404, "Not Found" },
    { 405, "Method Not Allowed" },
    { 409, "Conflict" },
    { 413, "Content Too Large" },
    { 414, "URI Too Long" },
    { 426, "Upgrade Required" },
    { 429, "Too Many Requests" },
    { 431, "Request Header Fields Too Large" },
    { 500, "Internal Server Error" },
    { 502, "Bad Gateway" },
    { 503, "Service Unavailable" },
    { 504, "Gateway Timeout" },
};

static const char *reason_for(int status)
{
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "Status";
}

static struct http1_client *of_side(struct side *side)
{
    return CONTAINER_OF(side, struct http1_client, side);
}

static void destroy(struct http1_client *self, void (*end_link)(struct link *))
{
    if (self->side.x)
        exchange_lose_client(self->side.x);
    end_link(self->link);
    free(self);
}

static void on_broken(void *owner, const char *why)
{
    (void)why;
    destroy(owner, link_close);
}

static struct refusal refusal_of(const struct http1_reader *reader)
{
    return (struct refusal){
        .status = reader->status,
        .rule = reader->status == 400 ? RULE_PROTOCOL : RULE_LIMIT,
        .why = reader->problem,
        .hint = streq(reader->problem, HTTP1_NOT_HTTP) ? INTAKE_HINT_TCP : NULL,
    };
}

/* Returns false if the connection has been handed on. */
static bool read_head(struct http1_client *self)
{
    struct request_head head = { 0 };
    enum http1_result result = http1_read_request(&self->reader, self->link->in, &head);
    if (result == HTTP1_MORE)
        return true;
    if (result == HTTP1_DONE && self->arrival.proxy && streq(head.method, "CONNECT")) {
        intake_proxy_connect(self->link, head.path);
        headers_free(&head.headers);
        free(self);
        return false;
    }
    self->in_body = result == HTTP1_DONE;
    /* RFC 9112, 9.3: a proxy keeps no connection with an HTTP/1.0 client. */
    self->closing = result == HTTP1_BAD || !self->reader.keep_alive ||
                    (self->arrival.proxy && self->reader.old_version);
    self->owes_continue = head.expects_continue;
    if (result == HTTP1_DONE) {
        exchange_new(&self->side, &self->arrival, &head, NULL);
    } else {
        struct refusal refusal = refusal_of(&self->reader);
        exchange_new(&self->side, &self->arrival, &head, &refusal);
    }
    return true;
}

static void read_body(struct http1_client *self)
{
    struct exchange *x = self->side.x;
    struct flow *flow = &x->flows[TO_ORIGIN];
    self->owes_continue &= !evbuffer_get_length(self->link->in);
    enum http1_result result =
        http1_read_body(&self->reader, self->link->in, flow->received, &flow->trailers);
    flow->end_received = result == HTTP1_DONE || (x->upgraded && self->link->eof);
    self->in_body = result == HTTP1_MORE && !flow->end_received;
    exchange_wake(x);
    if (result == HTTP1_BAD) {
        struct refusal refusal = refusal_of(&self->reader);
        self->closing = true;
        exchange_refuse(x, &refusal);
    }
}

static bool drop_body(struct http1_client *self)
{
    cleanup_headers struct headers trailers = { 0 };
    struct evbuffer *dropped = gateway_buffer();
    enum http1_result result = http1_read_body(&self->reader, self->link->in, dropped, &trailers);
    evbuffer_free(dropped);
    self->in_body = result == HTTP1_MORE;
    return result != HTTP1_BAD;
}

static void on_input(void *owner)
{
    struct http1_client *self = owner;
    struct link *link = self->link;
    if (self->in_body && !self->side.x && !drop_body(self)) {
        destroy(self, link_finish);
        return;
    }
    if (!self->in_body && !self->side.x && (link_is_congested(link) || !read_head(self)))
        return;
    if (self->in_body && self->side.x)
        read_body(self);
    if (!link->eof || (self->side.x && self->side.x->upgraded))
        return;
    /* Only a client without TLS, such as netcat, may mean that it has merely finished sending. */
    if (!self->side.x || self->in_body || link->ssl)
        destroy(self, link_finish);
    else
        link_set_timer(link, HALF_CLOSED_MS);
}

static bool wants_input(void *owner)
{
    const struct http1_client *self = owner;
    if (self->in_body && self->side.x)
        return exchange_wants(self->side.x, TO_ORIGIN);
    return evbuffer_get_length(self->link->in) < HEADERS_MAX_BYTES;
}

static void read_on(struct http1_client *self)
{
    link_resume(self->link);
    if (evbuffer_get_length(self->link->in) || self->link->eof)
        link_replay(self->link);
}

static void on_drained(void *owner)
{
    struct http1_client *self = owner;
    if (self->side.x)
        exchange_wake(self->side.x);
    else
        read_on(self);
}

static void write_head(struct side *side)
{
    struct http1_client *self = of_side(side);
    const struct exchange *x = side->x;
    const struct response_head *head = &x->response;
    struct evbuffer *out = self->link->out;
    int64_t length = response_has_body(x) ? x->flows[TO_CLIENT].promised : head->length;
    bool open_ended = response_has_body(x) && length == LENGTH_UNKNOWN;
    self->chunked = open_ended && !self->reader.old_version && !x->upgraded;
    /* A client that was never told to go on may or may not send its body. */
    self->closing |= (open_ended && !self->chunked) || self->owes_continue;
    self->owes_continue = false;

    evbuffer_add_printf(out, "HTTP/1.1 %d %s\r\n", head->status, reason_for(head->status));
    http1_put_fields(out, &head->headers);
    if (self->chunked || (length != LENGTH_UNKNOWN && head->status != 204))
        http1_put_length(out, length);
    if (x->upgraded || (head->status == 426 && head->offers_websocket))
        http1_put_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    if (!x->upgraded && (self->closing || self->reader.old_version))
        http1_put_field(out, "Connection", self->closing ? "close" : "keep-alive");
    http1_put_text(out, "\r\n");
    link_send(self->link);
    if (x->upgraded) {
        self->reader.framing = HTTP1_UNTIL_CLOSE;
        self->in_body = true;
        read_on(self);
    }
}

/* Many HTTP/1.1 clients take one for the final response, so servers send them only over HTTP/2. */
static void write_interim(struct side *side, const struct response_head *head, bool from_http2)
{
    struct http1_client *self = of_side(side);
    struct evbuffer *out = self->link->out;
    if (from_http2 || self->reader.old_version || evbuffer_get_length(out) >= HEADERS_MAX_BYTES)
        return;
    evbuffer_add_printf(out, "HTTP/1.1 %d %s\r\n", head->status, reason_for(head->status));
    http1_put_fields(out, &head->headers);
    http1_put_text(out, "\r\n");
    link_send(self->link);
}

static void write_body(struct side *side, struct evbuffer *data)
{
    struct http1_client *self = of_side(side);
    if (self->chunked)
        http1_put_chunk(self->link->out, data);
    else
        evbuffer_add_buffer(self->link->out, data);
    if (self->link->eof)
        link_set_timer(self->link, HALF_CLOSED_MS);
    link_send(self->link);
}

static void write_end(struct side *side)
{
    struct http1_client *self = of_side(side);
    if (self->chunked)
        http1_put_last_chunk(self->link->out, &side->x->flows[TO_CLIENT].trailers);
    if (self->closing)
        link_end(self->link);
    link_send(self->link);
}

static bool is_congested(struct side *side)
{
    return link_is_congested(of_side(side)->link);
}

static void resume(struct side *side)
{
    struct http1_client *self = of_side(side);
    if (self->owes_continue) {
        http1_put_text(self->link->out, "HTTP/1.1 100 Continue\r\n\r\n");
        link_send(self->link);
    }
    self->owes_continue = false;
    link_resume(self->link);
}

static void detach(struct side *side, bool complete)
{
    struct http1_client *self = of_side(side);
    if (!complete || self->closing)
        destroy(self, complete ? link_finish : link_break);
    else
        read_on(self);
}

void http1_client_start(struct link *link, const struct arrival *arrival)
{
    static const struct side_ops side_ops = { write_head, write_body, write_end,    is_congested,
                                              resume,     detach,     write_interim };
    static const struct link_ops link_ops = { on_input, wants_input, on_drained, on_broken, NULL };
    struct http1_client *self = xmalloc(sizeof *self);
    *self = (struct http1_client){ .side.ops = &side_ops, .link = link, .arrival = *arrival };
    link_hand_over(link, &link_ops, self);
}
