/* Reads and writes HTTP/1.1 (RFC 9112). What two parsers could read differently is refused. */
#pragma once

#include "gateway/exchange.h"

enum { HTTP1_MAX_CHUNK_LINE = 1024 };

#define HTTP1_NOT_HTTP "what was sent is not HTTP"

enum http1_result { HTTP1_MORE, HTTP1_DONE, HTTP1_BAD };

enum http1_framing {
    HTTP1_FINISHED,
    HTTP1_LENGTH,
    HTTP1_UNTIL_CLOSE,
    HTTP1_CHUNK_SIZE,
    HTTP1_CHUNK_DATA,
    HTTP1_CHUNK_END,
    HTTP1_TRAILERS,
};

/* Zeroed, it is ready for a head. Reading a head sets it up for that message's body. */
struct http1_reader {
    enum http1_framing framing;
    uint64_t left;
    size_t searched;
    bool is_response, old_version, keep_alive;
    /* The head's Connection field, which also holds for trailers; "*" if it does not fit. */
    char options[48];
    /* After HTTP1_BAD: static text, and the status to tell a client. */
    const char *problem;
    int status;
};

/* Each takes what it has read out of `in`. The head must be zeroed; free its headers in any case.
 * A request's `path` is then its target as it came, and `authority` its Host or NULL. */
enum http1_result http1_read_request(struct http1_reader *reader, struct evbuffer *in,
                                     struct request_head *head);
/* Also returns responses of status 1xx. */
enum http1_result http1_read_response(struct http1_reader *reader, struct evbuffer *in,
                                      const char *method, struct response_head *head);
enum http1_result http1_read_body(struct http1_reader *reader, struct evbuffer *in,
                                  struct evbuffer *body, struct headers *trailers);

void http1_put_text(struct evbuffer *out, const char *text);
void http1_put_field(struct evbuffer *out, const char *name, const char *value);
void http1_put_fields(struct evbuffer *out, const struct headers *headers);
void http1_put_length(struct evbuffer *out, int64_t length);
/* Empties `data`. */
void http1_put_chunk(struct evbuffer *out, struct evbuffer *data);
void http1_put_last_chunk(struct evbuffer *out, const struct headers *trailers);
