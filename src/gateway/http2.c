/* What HTTP/2 toward the cell and toward origins have in common. */
#include "gateway/http2.h"

#include "gateway/gateway.h"

#include <string.h>

enum {
    FRAME_HEAD = 9,
    MAX_UNSENT = 256 * 1024,
    /* A peer may fill a stream's window while the other side stands still, so windows are what
     * bounds memory. They start small, and grow for streams that move, out of one budget. */
    FIRST_WINDOW = 32 * 1024,
    MAX_EXTRA_WINDOW = 2 << 20,
    WINDOW_BUDGET = 12 << 20,
    CONNECTION_WINDOW = 1 << 30,
};

static size_t window_spent;

void http2_send_soon(struct http2 *connection)
{
    later_queue(&connection->send);
}

struct http2_stream *http2_stream_of(struct side *side)
{
    return CONTAINER_OF(side, struct http2_stream, side);
}

struct http2_stream *http2_stream_new(struct http2 *connection)
{
    struct http2_stream *stream = xmalloc(sizeof *stream);
    *stream = (struct http2_stream){
        .side.ops = connection->role->side_ops,
        .connection = connection,
        .pending = gateway_buffer(),
    };
    LIST_INSERT_HEAD(&connection->streams, stream, link);
    connection->stream_count++;
    return stream;
}

void http2_stream_free(struct http2_stream *stream)
{
    LIST_REMOVE(stream, link);
    stream->connection->stream_count--;
    window_spent -= stream->extra_window;
    evbuffer_free(stream->pending);
    headers_free(&stream->trailers);
    headers_free(&stream->head.headers);
    free(stream);
}

static void destroy(struct http2 *connection, const char *why, void (*end_link)(struct link *))
{
    for (struct http2_stream *stream; (stream = LIST_FIRST(&connection->streams));) {
        if (stream->side.x)
            connection->role->lost(stream, why,
                                   connection->reused ? RETRY_IF_IDEMPOTENT : RETRY_NEVER);
        http2_stream_free(stream);
    }
    nghttp2_session_del(connection->session);
    later_cancel(&connection->send);
    end_link(connection->link);
    connection->role->closed(connection);
}

/* --- Sending --- */

nghttp2_nv http2_field(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0 };
}

nghttp2_nv *http2_fields(const struct headers *headers, size_t first)
{
    /* nghttp2 copies the names, and puts them in lower case as it does. */
    nghttp2_nv *fields = xreallocarray(NULL, first + headers->count, sizeof *fields);
    for (size_t i = 0; i < headers->count; i++)
        fields[first + i] = http2_field(headers->items[i].name, headers->items[i].value);
    return fields;
}

static bool is_backed_up(const struct http2 *connection)
{
    return evbuffer_get_length(connection->link->out) >= MAX_UNSENT;
}

static ssize_t send_bytes(nghttp2_session *session, const uint8_t *data, size_t length, int flags,
                          void *context)
{
    (void)session, (void)flags;
    struct http2 *connection = context;
    if (is_backed_up(connection))
        return NGHTTP2_ERR_WOULDBLOCK;
    evbuffer_add(connection->link->out, data, length);
    return (ssize_t)length;
}

static ssize_t measure_data(nghttp2_session *session, int32_t id, uint8_t *unused, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)unused, (void)context;
    struct http2_stream *stream = source->ptr;
    size_t length = evbuffer_get_length(stream->pending);
    if (!length && !stream->ending)
        return stream->breaking ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (length > room || !stream->ending)
        return (ssize_t)(length > room ? room : length);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->trailers.count) {
        cleanup_free nghttp2_nv *fields = http2_fields(&stream->trailers, 0);
        if (nghttp2_submit_trailer(session, id, fields, stream->trailers.count) != 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return (ssize_t)length;
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head,
                     size_t length, nghttp2_data_source *source, void *context)
{
    (void)session, (void)frame;
    struct http2 *connection = context;
    struct http2_stream *stream = source->ptr;
    if (is_backed_up(connection))
        return NGHTTP2_ERR_WOULDBLOCK;
    evbuffer_add(connection->link->out, head, FRAME_HEAD);
    evbuffer_remove_buffer(stream->pending, connection->link->out, length);
    if (stream->side.x && !stream->ending && !evbuffer_get_length(stream->pending))
        exchange_wake(stream->side.x);
    return 0;
}

nghttp2_data_provider http2_stream_provider(struct http2_stream *stream)
{
    return (nghttp2_data_provider){ .source.ptr = stream, .read_callback = measure_data };
}

static void send_frames(struct later *later)
{
    struct http2 *connection = CONTAINER_OF(later, struct http2, send);
    nghttp2_session *session = connection->session;
    int result = nghttp2_session_send(session);
    if (evbuffer_get_length(connection->link->out))
        link_send(connection->link);
    if (result != 0)
        destroy(connection, nghttp2_strerror(result), link_break);
    else if (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))
        destroy(connection, "the HTTP/2 session ended", link_finish);
}

void http2_write_body(struct side *side, struct evbuffer *data)
{
    struct http2_stream *stream = http2_stream_of(side);
    evbuffer_add_buffer(stream->pending, data);
    nghttp2_session_resume_data(stream->connection->session, stream->id);
    http2_send_soon(stream->connection);
}

void http2_write_end(struct side *side)
{
    struct http2_stream *stream = http2_stream_of(side);
    const struct headers *trailers = &side->x->flows[!stream->connection->role->inbound].trailers;
    for (size_t i = 0; i < trailers->count; i++)
        headers_add(&stream->trailers, trailers->items[i].name, trailers->items[i].value);
    stream->ending = true;
    nghttp2_session_resume_data(stream->connection->session, stream->id);
    http2_send_soon(stream->connection);
}

bool http2_is_congested(struct side *side)
{
    return evbuffer_get_length(http2_stream_of(side)->pending) > 0;
}

/* --- Receiving --- */

static void grow_window(struct http2_stream *stream)
{
    size_t share = (WINDOW_BUDGET - window_spent) / 4;
    size_t extra = share < MAX_EXTRA_WINDOW ? share : MAX_EXTRA_WINDOW;
    if (extra < FIRST_WINDOW || stream->extra_window || stream->consumed < FIRST_WINDOW / 2 ||
        nghttp2_session_set_local_window_size(stream->connection->session, NGHTTP2_FLAG_NONE,
                                              stream->id, (int32_t)(FIRST_WINDOW + extra)) != 0)
        return;
    stream->extra_window = extra;
    window_spent += extra;
}

void http2_resume(struct side *side)
{
    struct http2_stream *stream = http2_stream_of(side);
    if (!stream->unconsumed)
        return;
    nghttp2_session_consume_stream(stream->connection->session, stream->id, stream->unconsumed);
    stream->consumed += stream->unconsumed;
    stream->unconsumed = 0;
    grow_window(stream);
    http2_send_soon(stream->connection);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        struct http2_stream *stream = http2_stream_new(context);
        stream->id = frame->hd.stream_id;
        nghttp2_session_set_stream_user_data(session, stream->id, stream);
    }
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)flags;
    const struct http2 *connection = context;
    struct http2_stream *stream =
        nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    return !stream || connection->role->field(stream, cursor_of(name, name_length),
                                              cursor_of(value, value_length))
               ? 0
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t length, void *context)
{
    (void)flags;
    const struct http2 *connection = context;
    struct http2_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (!stream || !stream->side.x) {
        nghttp2_session_consume(session, id, length);
        return 0;
    }
    /* Only the stream's window is held back: one slow reader must not stall the others. */
    nghttp2_session_consume_connection(session, length);
    stream->unconsumed += length;
    stream->owes_continue = false;
    evbuffer_add(stream->side.x->flows[connection->role->inbound].received, data, length);
    exchange_wake(stream->side.x);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http2 *connection = context;
    const struct http2_role *role = connection->role;
    uint8_t type = frame->hd.type;
    connection->going_away |= type == NGHTTP2_GOAWAY;
    if ((type == NGHTTP2_GOAWAY || type == NGHTTP2_SETTINGS) && role->changed)
        role->changed(connection);
    struct http2_stream *stream =
        nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!stream || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA))
        return 0;
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (type == NGHTTP2_HEADERS)
        role->fields_done(stream, ends);
    if (ends && stream->side.x) {
        struct flow *flow = &stream->side.x->flows[role->inbound];
        if (flow->trailers.count)
            headers_drop_transport(&flow->trailers);
        flow->end_received = true;
        exchange_wake(stream->side.x);
    }
    return 0;
}

static int on_invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int error,
                            void *context)
{
    (void)session, (void)frame;
    struct http2 *connection = context;
    if (connection->role->violated && error != NGHTTP2_ERR_STREAM_CLOSED)
        connection->role->violated(connection, nghttp2_strerror(error));
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    struct http2 *connection = context;
    struct http2_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (!stream)
        return 0;
    if (stream->side.x) {
        cleanup_free char *why =
            code ? xasprintf("the stream was reset (%s)", nghttp2_http2_strerror(code)) : NULL;
        /* RFC 9113, 7 and 8.7. The client may never have chosen HTTP/2, so the gateway goes back.
         */
        struct exchange *x = stream->side.x;
        bool go_back = code == NGHTTP2_HTTP_1_1_REQUIRED && x->tls;
        x->needs_http1 |= go_back;
        connection->role->lost(stream, why ? why : "the stream was closed",
                               code == NGHTTP2_REFUSED_STREAM || go_back ? RETRY_UNPROCESSED
                                                                         : RETRY_NEVER);
    }
    http2_stream_free(stream);
    connection->reused = true;
    if (connection->role->changed)
        connection->role->changed(connection);
    return 0;
}

/* --- The link --- */

static void on_input(void *owner)
{
    struct http2 *connection = owner;
    struct evbuffer *in = connection->link->in;
    for (size_t length; (length = evbuffer_get_length(in));) {
        size_t piece = evbuffer_get_contiguous_space(in);
        length = piece ? piece : length;
        ssize_t result = nghttp2_session_mem_recv(connection->session,
                                                  evbuffer_pullup(in, (ev_ssize_t)length), length);
        if (result < 0) {
            if (connection->role->violated)
                connection->role->violated(connection, nghttp2_strerror((int)result));
            destroy(connection, nghttp2_strerror((int)result), link_break);
            return;
        }
        evbuffer_drain(in, length);
    }
    if (connection->link->eof)
        destroy(connection, "the peer closed it", link_finish);
    else
        http2_send_soon(connection);
}

static void on_drained(void *owner)
{
    struct http2 *connection = owner;
    if (nghttp2_session_want_write(connection->session))
        http2_send_soon(connection);
}

static void on_broken(void *owner, const char *why)
{
    destroy(owner, why, link_close);
}

static void on_timeout(void *owner)
{
    struct http2 *connection = owner;
    connection->going_away = true;
    connection->role->changed(connection);
    nghttp2_session_terminate_session(connection->session, NGHTTP2_NO_ERROR);
    http2_send_soon(connection);
}

static nghttp2_session *session_new(struct http2 *connection)
{
    static nghttp2_session_callbacks *callbacks;
    static nghttp2_option *options;
    if (!callbacks) {
        if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
            abort();
        nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
        nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
        nghttp2_option_set_max_send_header_block_length(options, 2 * HEADERS_MAX_BYTES);
#if NGHTTP2_VERSION_NUM >= 0x013200
        nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
#endif
    }
    nghttp2_session *session;
    if ((connection->role->inbound == TO_ORIGIN
             ? nghttp2_session_server_new2(&session, callbacks, connection, options)
             : nghttp2_session_client_new2(&session, callbacks, connection, options)) != 0)
        abort();
    return session;
}

void http2_start(struct http2 *connection, const struct http2_role *role, struct link *link)
{
    static const struct link_ops ops = { on_input, NULL, on_drained, on_broken, on_timeout };
    static const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_MAX_STREAMS },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, FIRST_WINDOW },
        { NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HEADERS_MAX_BYTES },
    };
    *connection = (struct http2){ .role = role, .link = link, .send.run = send_frames };
    connection->session = session_new(connection);
    size_t skipped = role->inbound == TO_ORIGIN; /* push is a client's setting */
    nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings + skipped,
                            ARRAY_SIZE(settings) - skipped);
    nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0,
                                          CONNECTION_WINDOW);
    link_hand_over(link, &ops, connection);
}
