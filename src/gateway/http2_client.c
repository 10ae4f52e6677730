/* An HTTP/2 connection from the cell. nghttp2 has checked each message's form by RFC 9113. */
#include "gateway/client.h"

#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/http2.h"
#include "gateway/tally.h"
#include "policy/url.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_QUEUED_FRAMES = 8 };

struct http2_client {
    struct http2 connection;
    struct arrival arrival;
};

static struct http2_client *of_connection(struct http2 *connection)
{
    return CONTAINER_OF(connection, struct http2_client, connection);
}

static bool take_field(struct http2_stream *stream, struct cursor name, struct cursor value)
{
    struct request_head *head = &stream->head;
    if (stream->side.x)
        return headers_take(&stream->side.x->flows[TO_ORIGIN].trailers, name, value);
    const char **pseudo = cursor_equals(name, ":method")      ? &head->method
                          : cursor_equals(name, ":path")      ? &head->path
                          : cursor_equals(name, ":authority") ? &head->authority
                                                              : NULL;
    if (stream->ending || cursor_equals(name, ":scheme"))
        return true;
    if (pseudo) {
        *pseudo = headers_keep(&head->headers, value.at, value.left);
        return header_is_value(value);
    }
    /* A head that is too large is read to its end, so that it can be answered. */
    return headers_take(&head->headers, name, value) || headers_are_full(&head->headers);
}

/* RFC 9113, 8.2.3: HTTP/1.1 wants them in one field. */
static void join_cookies(struct headers *headers)
{
    if (headers_count(headers, "cookie") < 2)
        return;
    cleanup_buf struct buf joined = BUF_INIT(2 * HEADERS_MAX_BYTES);
    for (size_t i = 0; i < headers->count; i++)
        if (streq(headers->items[i].name, "cookie"))
            buf_printf(&joined, "%s%s", joined.length ? "; " : "", headers->items[i].value);
    headers_set(headers, "cookie", buf_text(&joined));
}

/* RFC 9113, 8.3.1: compared after scheme-based normalisation. */
static bool are_same_authority(const char *first, const char *second, bool tls)
{
    struct endpoint a;
    struct endpoint b;
    uint16_t usual = tls ? 443 : 80;
    return host_parse_authority(cursor_of(first, strlen(first)), a.host, &a.port) &&
           host_parse_authority(cursor_of(second, strlen(second)), b.host, &b.port) &&
           host_equal(a.host, b.host) && (a.port ? a.port : usual) == (b.port ? b.port : usual);
}

static const struct refusal *complete_head(struct request_head *head, bool tls, bool ends_stream)
{
    static const struct refusal too_large = {
        431, RULE_LIMIT, "the header section is larger than 64 KiB or 256 fields", NULL
    };
    static const struct refusal malformed = { 400, RULE_PROTOCOL,
                                              "the request has no path, or no plain length", NULL };
    struct headers *headers = &head->headers;
    if (headers_are_full(headers))
        return &too_large;
    if (!head->method || !head->path || !headers_read_length(headers, &head->length))
        return &malformed;
    /* With two different hosts, the authority is none at all, which agrees with no connection. */
    const char *host = headers_get(headers, "host");
    if (host && !head->authority)
        head->authority = host;
    else if (host && !are_same_authority(host, head->authority, tls))
        head->authority = "";
    head->states_length = head->length != LENGTH_UNKNOWN;
    if (ends_stream)
        head->length = 0;
    head->expects_continue = head->length && headers_have_token(headers, "expect", "100-continue");
    head->takes_trailers = headers_have_token(headers, "te", "trailers");
    headers_drop_transport(headers);
    join_cookies(headers);
    return NULL;
}

static void on_fields_done(struct http2_stream *stream, bool ends_stream)
{
    const struct arrival *arrival = &of_connection(stream->connection)->arrival;
    if (stream->side.x || stream->ending || stream->breaking)
        return;
    const struct refusal *refusal = complete_head(&stream->head, arrival->tls, ends_stream);
    stream->owes_continue = stream->head.expects_continue;
    exchange_new(&stream->side, arrival, &stream->head, refusal)->plain_http2 = !arrival->tls;
}

static void on_lost(struct http2_stream *stream, const char *why, enum retry retry)
{
    (void)why, (void)retry;
    exchange_lose_client(stream->side.x);
}

static void on_violated(struct http2 *connection, const char *why)
{
    const struct endpoint *to = &of_connection(connection)->arrival.to;
    tally_connection(to, RECORD_DENY, RULE_PROTOCOL, why, NULL);
}

static void on_closed(struct http2 *connection)
{
    free(of_connection(connection));
}

static void write_head(struct side *side)
{
    struct http2_stream *stream = http2_stream_of(side);
    const struct exchange *x = side->x;
    const struct flow *flow = &x->flows[TO_CLIENT];
    int64_t length = response_has_body(x) ? flow->promised : x->response.length;
    char status[16];
    char length_text[24];
    snprintf(status, sizeof status, "%d", x->response.status);
    snprintf(length_text, sizeof length_text, "%" PRId64, length);
    size_t first = length == LENGTH_UNKNOWN || x->response.status == 204 ? 1 : 2;
    cleanup_free nghttp2_nv *fields = http2_fields(&x->response.headers, first);
    fields[first - 1] = http2_field("content-length", length_text);
    fields[0] = http2_field(":status", status);

    /* gRPC tells an error by a head that also ends the stream. */
    bool head_only = flow->end_sent && !flow->sent_bytes && !flow->trailers.count;
    nghttp2_data_provider body = http2_stream_provider(stream);
    stream->owes_continue = false;
    nghttp2_submit_response(stream->connection->session, stream->id, fields,
                            first + x->response.headers.count, head_only ? NULL : &body);
    stream->answered = true;
    http2_send_soon(stream->connection);
}

static void submit_interim(struct http2_stream *stream, const struct response_head *head)
{
    char status[16];
    snprintf(status, sizeof status, "%d", head->status);
    cleanup_free nghttp2_nv *fields = http2_fields(&head->headers, 1);
    fields[0] = http2_field(":status", status);
    nghttp2_submit_headers(stream->connection->session, NGHTTP2_FLAG_NONE, stream->id, NULL, fields,
                           1 + head->headers.count, NULL);
    http2_send_soon(stream->connection);
}

/* Flow control does not cover heads, so they are dropped while the client is not reading. */
static void write_interim(struct side *side, const struct response_head *head, bool from_http2)
{
    (void)from_http2;
    struct http2_stream *stream = http2_stream_of(side);
    if (nghttp2_session_get_outbound_queue_size(stream->connection->session) < MAX_QUEUED_FRAMES)
        submit_interim(stream, head);
}

static void resume(struct side *side)
{
    struct http2_stream *stream = http2_stream_of(side);
    if (stream->owes_continue)
        submit_interim(stream, &(struct response_head){ .status = 100 });
    stream->owes_continue = false;
    http2_resume(side);
}

/* The rest of an upload is taken and dropped: some clients lose the response to a reset. */
static void detach(struct side *side, bool complete)
{
    struct http2_stream *stream = http2_stream_of(side);
    nghttp2_session *session = stream->connection->session;
    stream->breaking = !complete && !stream->ending;
    if (stream->breaking && !stream->answered)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_INTERNAL_ERROR);
    else if (stream->breaking)
        nghttp2_session_resume_data(session, stream->id);
    http2_resume(side);
    http2_send_soon(stream->connection);
}

void http2_client_start(struct link *link, const struct arrival *arrival)
{
    static const struct side_ops side_ops = { write_head,         http2_write_body, http2_write_end,
                                              http2_is_congested, resume,           detach,
                                              write_interim };
    static const struct http2_role role = {
        .inbound = TO_ORIGIN,
        .field = take_field,
        .fields_done = on_fields_done,
        .lost = on_lost,
        .violated = on_violated,
        .closed = on_closed,
        .side_ops = &side_ops,
    };
    struct http2_client *self = xmalloc(sizeof *self);
    self->arrival = *arrival;
    http2_start(&self->connection, &role, link);
}
