/* An HTTP/2 connection to an origin, which all of the cell's requests to it share. */
#include "gateway/http2.h"
#include "gateway/pool.h"

#include <inttypes.h>
#include <stdio.h>

enum { USUAL_MAX_STREAMS = 100 };

struct http2_origin {
    struct http2 connection;
    struct origin origin;
};

static struct http2_origin *of_connection(struct http2 *connection)
{
    return CONTAINER_OF(connection, struct http2_origin, connection);
}

static void on_changed(struct http2 *connection)
{
    uint32_t most = nghttp2_session_get_remote_settings(connection->session,
                                                        NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    /* Always room for one, or a server that allows none would be dialled without end. */
    bool has_room = !connection->stream_count || (connection->stream_count < most &&
                                                  connection->stream_count < USUAL_MAX_STREAMS);
    pool_offer(&of_connection(connection)->origin, has_room && !connection->going_away);
    link_set_timer(connection->link, connection->stream_count ? 0 : POOL_IDLE_MS);
}

static bool take_field(struct http2_stream *stream, struct cursor name, struct cursor value)
{
    struct exchange *x = stream->side.x;
    char status[4];
    if (!x)
        return true;
    if (x->flows[TO_CLIENT].head_received)
        return headers_take(&x->flows[TO_CLIENT].trailers, name, value);
    if (!cursor_equals(name, ":status"))
        return headers_take(&x->response.headers, name, value);
    x->response.status =
        cursor_to_text(value, status, sizeof status) ? (int)strtol(status, NULL, 10) : 0;
    return x->response.status >= 100 && x->response.status != 101;
}

static void on_fields_done(struct http2_stream *stream, bool ends_stream)
{
    (void)ends_stream;
    struct exchange *x = stream->side.x;
    if (!x || x->flows[TO_CLIENT].head_received)
        return;
    if (!headers_read_length(&x->response.headers, &x->response.length))
        x->response.length = LENGTH_UNKNOWN;
    headers_drop_transport(&x->response.headers);
    if (x->response.status < 200) {
        exchange_pass_interim(x, true);
        return;
    }
    x->flows[TO_CLIENT].head_received = true;
    exchange_wake(x);
}

static void on_lost(struct http2_stream *stream, const char *why, enum retry retry)
{
    exchange_lose_origin(stream->side.x, why, retry);
}

static void on_closed(struct http2 *connection)
{
    pool_forget(&of_connection(connection)->origin);
    free(of_connection(connection));
}

static int32_t submit(struct http2_stream *stream, const struct exchange *x)
{
    const struct request_head *head = &x->request;
    int64_t length = x->flows[TO_ORIGIN].promised;
    bool states_length = length > 0 || (!length && head->states_length);
    char length_text[24];
    snprintf(length_text, sizeof length_text, "%" PRId64, length);
    cleanup_free char *target = head->query ? xasprintf("%s?%s", head->path, head->query) : NULL;

    size_t first = 4U + states_length + head->takes_trailers;
    cleanup_free nghttp2_nv *fields = http2_fields(&head->headers, first);
    fields[0] = http2_field(":method", head->method);
    fields[1] = http2_field(":scheme", x->tls ? "https" : "http");
    fields[2] = http2_field(":authority", head->authority);
    fields[3] = http2_field(":path", target ? target : head->path);
    if (states_length)
        fields[4] = http2_field("content-length", length_text);
    if (head->takes_trailers)
        fields[first - 1] = http2_field("te", "trailers");
    nghttp2_data_provider body = http2_stream_provider(stream);
    return nghttp2_submit_request(stream->connection->session, NULL, fields,
                                  first + head->headers.count, length ? &body : NULL, stream);
}

static void release_unsent(struct http2_stream *stream)
{
    struct http2 *connection = stream->connection;
    http2_stream_free(stream);
    on_changed(connection);
}

static void write_head(struct side *side)
{
    struct http2_stream *stream = http2_stream_of(side);
    stream->id = submit(stream, side->x);
    http2_send_soon(stream->connection);
    if (stream->id < 0) {
        stream->connection->going_away = true;
        exchange_lose_origin(side->x, nghttp2_strerror(stream->id), RETRY_UNPROCESSED);
        release_unsent(stream);
    }
}

static void detach(struct side *side, bool complete)
{
    struct http2_stream *stream = http2_stream_of(side);
    if (!stream->id) {
        release_unsent(stream);
    } else if (!complete) {
        nghttp2_submit_rst_stream(stream->connection->session, NGHTTP2_FLAG_NONE, stream->id,
                                  NGHTTP2_CANCEL);
        http2_send_soon(stream->connection);
    }
}

static void take(struct origin *origin, struct exchange *x)
{
    struct http2 *connection = &CONTAINER_OF(origin, struct http2_origin, origin)->connection;
    exchange_attach(x, &http2_stream_new(connection)->side);
    on_changed(connection);
}

void http2_origin_start(struct pool *pool, struct link *link)
{
    static const struct side_ops side_ops = {
        write_head, http2_write_body, http2_write_end, http2_is_congested, http2_resume, detach,
        NULL
    };
    static const struct http2_role role = {
        .inbound = TO_CLIENT,
        .field = take_field,
        .fields_done = on_fields_done,
        .lost = on_lost,
        .changed = on_changed,
        .closed = on_closed,
        .side_ops = &side_ops,
    };
    struct http2_origin *self = xmalloc(sizeof *self);
    self->origin = (struct origin){ .take = take, .pool = pool };
    /* The offer goes first, for the reason given in http1_origin.c. */
    pool_offer(&self->origin, true);
    http2_start(&self->connection, &role, link);
    link_set_timer(link, POOL_IDLE_MS);
}
