/* An HTTP/1.1 connection to an origin: one exchange at a time. */
#include "gateway/http1.h"
#include "gateway/pool.h"
#include "gateway/proxy.h"

#include "base/text.h"

struct http1_origin {
    struct origin origin;
    struct side side;
    struct link *link;
    const struct proxy *proxy;
    struct http1_reader reader;
    bool reused, chunked;
};

static struct http1_origin *of_side(struct side *side)
{
    return CONTAINER_OF(side, struct http1_origin, side);
}

static void destroy(struct http1_origin *self, bool politely)
{
    pool_forget(&self->origin);
    if (politely)
        link_finish(self->link);
    else
        link_close(self->link);
    free(self);
}

static void on_broken(void *owner, const char *why)
{
    struct http1_origin *self = owner;
    /* A kept connection may have been closed just as the request set out. */
    if (self->side.x)
        exchange_lose_origin(self->side.x, why,
                             self->reused && !self->reader.problem ? RETRY_IF_IDEMPOTENT
                                                                   : RETRY_NEVER);
    destroy(self, false);
}

static enum http1_result read_head(struct http1_origin *self, struct exchange *x)
{
    for (;;) {
        enum http1_result result =
            http1_read_response(&self->reader, self->link->in, x->request.method, &x->response);
        if (result != HTTP1_DONE || x->response.status >= 200 ||
            (x->response.status == 101 && x->request.upgrade))
            return result;
        if (x->response.status == 101) {
            self->reader.problem = "it switched protocols, which nobody asked for";
            return HTTP1_BAD;
        }
        exchange_pass_interim(x, false);
    }
}

static void on_input(void *owner)
{
    struct http1_origin *self = owner;
    struct exchange *x = self->side.x;
    struct link *link = self->link;
    if (!x || !x->flows[TO_ORIGIN].head_written) {
        if (link->eof || evbuffer_get_length(link->in))
            on_broken(self, "the server closed it");
        return;
    }
    struct flow *flow = &x->flows[TO_CLIENT];
    if (flow->end_received)
        return;
    enum http1_result result = flow->head_received ? HTTP1_DONE : read_head(self, x);
    if (result == HTTP1_DONE) {
        flow->head_received = true;
        result = http1_read_body(&self->reader, link->in, flow->received, &flow->trailers);
        flow->end_received =
            result == HTTP1_DONE || (link->eof && self->reader.framing == HTTP1_UNTIL_CLOSE);
        exchange_wake(x);
    }
    if (result == HTTP1_BAD)
        on_broken(self, self->reader.problem);
    else if (link->eof && !flow->end_received)
        on_broken(self, "the server closed it");
}

static bool wants_input(void *owner)
{
    const struct http1_origin *self = owner;
    const struct exchange *x = self->side.x;
    if (!x || !x->flows[TO_CLIENT].head_received)
        return true;
    return x->flows[TO_CLIENT].end_received ? !evbuffer_get_length(self->link->in)
                                            : exchange_wants(x, TO_CLIENT);
}

static void on_drained(void *owner)
{
    const struct http1_origin *self = owner;
    if (self->side.x && !self->side.x->flows[TO_ORIGIN].end_written)
        exchange_wake(self->side.x);
}

static void on_timeout(void *owner)
{
    destroy(owner, true);
}

static void put_request_line(const struct http1_origin *self, const struct exchange *x)
{
    struct evbuffer *out = self->link->out;
    http1_put_text(out, x->request.method);
    http1_put_text(out, self->proxy ? " http://" : " ");
    if (self->proxy)
        http1_put_text(out, endpoint_text(x->host, x->port == 80 ? 0 : x->port).text);
    http1_put_text(out, x->request.path);
    if (x->request.query) {
        http1_put_text(out, "?");
        http1_put_text(out, x->request.query);
    }
    http1_put_text(out, " HTTP/1.1\r\n");
}

static void write_head(struct side *side)
{
    struct http1_origin *self = of_side(side);
    const struct request_head *head = &side->x->request;
    struct evbuffer *out = self->link->out;
    int64_t length = side->x->flows[TO_ORIGIN].promised;
    put_request_line(self, side->x);
    http1_put_field(out, "Host", head->authority);
    http1_put_fields(out, &head->headers);
    if (self->proxy && self->proxy->authorization)
        http1_put_field(out, "Proxy-Authorization", self->proxy->authorization);
    if (head->upgrade)
        http1_put_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (head->takes_trailers)
        http1_put_text(out, "Connection: TE\r\nTE: trailers\r\n");
    if (length || head->states_length || header_lists("POST PUT PATCH", head->method))
        http1_put_length(out, length);
    http1_put_text(out, "\r\n");
    self->chunked = length == LENGTH_UNKNOWN;
    link_send(self->link);
}

static void write_body(struct side *side, struct evbuffer *data)
{
    struct http1_origin *self = of_side(side);
    if (self->chunked)
        http1_put_chunk(self->link->out, data);
    else
        evbuffer_add_buffer(self->link->out, data);
    link_send(self->link);
}

static void write_end(struct side *side)
{
    struct http1_origin *self = of_side(side);
    if (self->chunked)
        http1_put_last_chunk(self->link->out, &side->x->flows[TO_ORIGIN].trailers);
    if (side->x->upgraded)
        link_end(self->link);
    link_send(self->link);
}

static bool is_congested(struct side *side)
{
    return link_is_congested(of_side(side)->link);
}

static void resume(struct side *side)
{
    link_resume(of_side(side)->link);
}

static void become_idle(struct http1_origin *self)
{
    self->reader = (struct http1_reader){ 0 };
    link_resume(self->link);
    link_set_timer(self->link, POOL_IDLE_MS);
    pool_offer(&self->origin, true);
}

static void detach(struct side *side, bool complete)
{
    struct http1_origin *self = of_side(side);
    self->reused = true;
    if (complete && self->reader.keep_alive && !self->link->eof && !pool_is_crowded() &&
        !evbuffer_get_length(self->link->in) && link_is_flushed(self->link))
        become_idle(self);
    else
        destroy(self, complete);
}

static void take(struct origin *origin, struct exchange *x)
{
    struct http1_origin *self = CONTAINER_OF(origin, struct http1_origin, origin);
    pool_offer(origin, false);
    link_set_timer(self->link, 0);
    exchange_attach(x, &self->side);
}

void http1_origin_start(struct pool *pool, struct link *link, const struct proxy *proxy)
{
    static const struct side_ops side_ops = { write_head, write_body, write_end, is_congested,
                                              resume,     detach,     NULL };
    static const struct link_ops link_ops = { on_input, wants_input, on_drained, on_broken,
                                              on_timeout };
    struct http1_origin *self = xmalloc(sizeof *self);
    *self = (struct http1_origin){
        .origin = { .take = take, .pool = pool },
        .side.ops = &side_ops,
        .link = link,
        .proxy = proxy,
    };
    link->reads_past_write_error = true;
    /* The offer goes first: a server that hangs up at once then fails a request, where otherwise
     * it would be dialled again and again. */
    pool_offer(&self->origin, true);
    link_hand_over(link, &link_ops, self);
    link_set_timer(link, POOL_IDLE_MS);
}
