/* What HTTP/2 toward the cell and toward origins have in common: bodies and flow control. */
#pragma once

#include "gateway/link.h"
#include "gateway/side.h"

#include <nghttp2/nghttp2.h>

enum { HTTP2_MAX_STREAMS = 1024 }; /* on one connection */

struct http2;

struct http2_stream {
    struct side side;
    struct http2 *connection;
    LIST_ENTRY(http2_stream) link;
    int32_t id;
    struct evbuffer *pending; /* of the body that is being sent */
    struct headers trailers;
    size_t unconsumed; /* received, and not yet given back to the peer's window */
    uint64_t consumed; /* in all */
    size_t extra_window;
    bool ending, breaking;

    struct request_head head; /* from the cell, until it is whole */
    bool owes_continue, answered;
};

struct http2_role {
    enum direction inbound;
    /* A field of a head, or of trailers. False resets the stream. */
    bool (*field)(struct http2_stream *stream, struct cursor name, struct cursor value);
    void (*fields_done)(struct http2_stream *stream, bool ends_stream);
    /* The stream is closed while its exchange goes on. */
    void (*lost)(struct http2_stream *stream, const char *why, enum retry retry);
    /* A stream has closed, or the peer's settings have changed. May be NULL. */
    void (*changed)(struct http2 *connection);
    /* The peer has broken the protocol. May be NULL. */
    void (*violated)(struct http2 *connection, const char *why);
    /* Frees what holds the connection. */
    void (*closed)(struct http2 *connection);
    const struct side_ops *side_ops;
};

struct http2 {
    const struct http2_role *role;
    nghttp2_session *session;
    struct link *link;
    struct later send;
    LIST_HEAD(, http2_stream) streams;
    size_t stream_count;
    bool going_away, reused;
};

/* Takes the link. When its timer runs out, the connection is closed politely. */
void http2_start(struct http2 *connection, const struct http2_role *role, struct link *link);
void http2_send_soon(struct http2 *connection);

struct http2_stream *http2_stream_new(struct http2 *connection);
void http2_stream_free(struct http2_stream *stream);
struct http2_stream *http2_stream_of(struct side *side);
nghttp2_data_provider http2_stream_provider(struct http2_stream *stream);

/* Returns room for `first` fields followed by the headers, for the caller to free. */
returns_memory nghttp2_nv *http2_fields(const struct headers *headers, size_t first);
nghttp2_nv http2_field(const char *name, const char *value);

/* For side_ops. */
void http2_write_body(struct side *side, struct evbuffer *data);
void http2_write_end(struct side *side);
bool http2_is_congested(struct side *side);
void http2_resume(struct side *side);
