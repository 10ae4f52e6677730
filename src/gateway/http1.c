/* Reads and writes HTTP/1.1. */
#include "gateway/http1.h"

#include "base/text.h"

#include <inttypes.h>
#include <strings.h>

enum { MAX_METHOD = 32, MAX_CHUNK_DIGITS = 15 };

static enum http1_result bad(struct http1_reader *reader, int status, const char *problem)
{
    reader->status = status;
    reader->problem = problem;
    return HTTP1_BAD;
}

static struct cursor peek(struct evbuffer *in, size_t most)
{
    size_t length = evbuffer_get_length(in);
    if (length > most)
        length = most;
    return cursor_of(length ? evbuffer_pullup(in, (ev_ssize_t)length) : NULL, length);
}

/* Finds lines up to an empty one, which is included. */
static enum http1_result find_block(struct http1_reader *reader, struct evbuffer *in,
                                    struct cursor *block)
{
    /* Most heads lie whole in the first piece; do not copy a body just to look. */
    size_t most = evbuffer_get_contiguous_space(in);
    for (;; most = HEADERS_MAX_BYTES) {
        struct cursor all = peek(in, most < HEADERS_MAX_BYTES ? most : HEADERS_MAX_BYTES);
        struct cursor rest = all;
        struct cursor line;
        bool inside = cursor_get_part(&rest, reader->searched, NULL);
        while (inside && cursor_get_until(&rest, '\n', &line)) {
            if (!line.left || line.at[line.left - 1] != '\r')
                return bad(reader, 400, "a line ends with a bare LF");
            reader->searched = all.left - rest.left;
            if (line.left == 1) {
                *block = cursor_of(all.at, reader->searched);
                reader->searched = 0;
                return HTTP1_DONE;
            }
        }
        if (all.left >= HEADERS_MAX_BYTES)
            return bad(reader, 431, "the header section is larger than 64 KiB");
        if (all.left == evbuffer_get_length(in))
            return HTTP1_MORE;
    }
}

/* For a block from find_block: the next line without its CRLF, which is empty at the end. */
static struct cursor next_line(struct cursor *block)
{
    struct cursor line;
    return cursor_get_until(block, '\n', &line) ? cursor_of(line.at, line.left - 1)
                                                : cursor_of(NULL, 0);
}

static enum http1_result read_fields(struct http1_reader *reader, struct cursor block,
                                     struct headers *headers)
{
    for (struct cursor line; (line = next_line(&block)).left;) {
        struct cursor name;
        /* RFC 9112, 5.1: space before the colon is refused in a request, removed in a response. */
        if (cursor_get_until(&line, ':', &name) &&
            headers_take(headers, reader->is_response ? header_trim_end(name) : name, line))
            continue;
        return headers_are_full(headers) ? bad(reader, 431, "there are more than 256 header fields")
                                         : bad(reader, 400, "a header field is malformed");
    }
    return HTTP1_DONE;
}

/* RFC 9110, 2.5: a higher minor version is read as 1.1. */
static bool get_version(struct http1_reader *reader, struct cursor *line)
{
    uint8_t minor = 0;
    bool found = cursor_skip_text(line, "HTTP/1.") && cursor_get_u8(line, &minor);
    reader->old_version = minor == '0';
    return found && minor >= '0' && minor <= '9';
}

static void read_options(struct http1_reader *reader, const struct headers *headers)
{
    const char *options = headers_get(headers, "connection");
    if (!text_copy(reader->options, sizeof reader->options, options ? options : "") ||
        (options && headers_count(headers, "connection") > 1))
        text_copy(reader->options, sizeof reader->options, "*");
    reader->keep_alive =
        !headers_have_token(headers, "connection", "close") &&
        (!reader->old_version || headers_have_token(headers, "connection", "keep-alive"));
}

/* Leaves HTTP1_UNTIL_CLOSE if the head states no framing. */
static enum http1_result read_framing(struct http1_reader *reader, const struct headers *headers,
                                      int64_t *length)
{
    const char *coding = headers_get(headers, "transfer-encoding");
    if (!headers_read_length(headers, length))
        return bad(reader, 400, "Content-Length is not one plain number");
    if (coding && *length != LENGTH_UNKNOWN)
        return bad(reader, 400, "both Content-Length and Transfer-Encoding are given");
    if (coding && (reader->old_version || strcasecmp(coding, "chunked") != 0 ||
                   headers_count(headers, "transfer-encoding") > 1))
        return bad(reader, 400, "Transfer-Encoding is not plainly chunked");
    reader->left = *length > 0 ? (uint64_t)*length : 0;
    reader->framing = coding         ? HTTP1_CHUNK_SIZE
                      : *length > 0  ? HTTP1_LENGTH
                      : *length == 0 ? HTTP1_FINISHED
                                     : HTTP1_UNTIL_CLOSE;
    read_options(reader, headers);
    return HTTP1_DONE;
}

/* Tells another protocol by its first bytes or its first line, since it may send no more. */
static bool may_be_request(struct evbuffer *in, size_t whole_lines)
{
    struct cursor start = peek(in, MAX_METHOD + 1);
    struct cursor method = start;
    struct cursor line;
    if (!start.left || cursor_equals(start, "\r"))
        return true;
    if ((!cursor_get_until(&start, ' ', &method) && method.left > MAX_METHOD) ||
        !header_is_token(method))
        return false;
    start = peek(in, whole_lines);
    return !cursor_get_until(&start, '\n', &line) || memmem(line.at, line.left, " HTTP/", 6);
}

static enum http1_result parse_request(struct http1_reader *reader, struct cursor block,
                                       struct request_head *head)
{
    struct headers *headers = &head->headers;
    struct cursor line = next_line(&block);
    struct cursor method;
    struct cursor target;
    if (!header_is_value(line) || !cursor_get_until(&line, ' ', &method) ||
        method.left > MAX_METHOD || !header_is_token(method) ||
        !cursor_get_until(&line, ' ', &target) || !get_version(reader, &line) || line.left)
        return bad(reader, 400, "the request line is malformed");
    head->method = headers_keep(headers, method.at, method.left);
    head->path = headers_keep(headers, target.at, target.left);
    if (read_fields(reader, block, headers) == HTTP1_BAD ||
        read_framing(reader, headers, &head->length) == HTTP1_BAD)
        return HTTP1_BAD;
    if (headers_count(headers, "host") > 1)
        return bad(reader, 400, "Host is given twice");

    head->authority = headers_get(headers, "host");
    /* RFC 9112, 3.2. CONNECT names its host anyway, and many simple clients leave the field out. */
    if (!head->authority && !reader->old_version && !streq(head->method, "CONNECT"))
        return bad(reader, 400, "Host is missing");
    head->states_length = head->length != LENGTH_UNKNOWN;
    if (reader->framing == HTTP1_UNTIL_CLOSE) {
        reader->framing = HTTP1_FINISHED;
        head->length = 0;
    }
    head->expects_continue = head->length && !reader->old_version &&
                             headers_have_token(headers, "expect", "100-continue");
    head->takes_trailers = headers_have_token(headers, "te", "trailers");
    /* Any other upgrade, such as h2c, would carry requests past the rules: it is not passed on.
     * HTTP/1.0 has no upgrades (RFC 9110, 7.8). */
    if (!head->length && !reader->old_version && streq(head->method, "GET") &&
        headers_have_token(headers, "connection", "upgrade") &&
        headers_have_token(headers, "upgrade", "websocket"))
        head->upgrade = "websocket";
    headers_drop_transport(headers);
    return HTTP1_DONE;
}

enum http1_result http1_read_request(struct http1_reader *reader, struct evbuffer *in,
                                     struct request_head *head)
{
    while (cursor_equals(peek(in, 2), "\r\n"))
        evbuffer_drain(in, 2);
    struct cursor block;
    enum http1_result result = find_block(reader, in, &block);
    if (result == HTTP1_BAD && reader->status == 431 && !reader->searched)
        result = bad(reader, 414, "the request line is longer than 64 KiB");
    if (result != HTTP1_DONE)
        return may_be_request(in, reader->searched) ? result : bad(reader, 400, HTTP1_NOT_HTTP);
    result = parse_request(reader, block, head);
    evbuffer_drain(in, block.left);
    return result;
}

static bool get_status(struct cursor *line, int *status)
{
    uint8_t digit;
    *status = 0;
    for (int i = 0; i < 3; i++) {
        if (!cursor_get_u8(line, &digit) || digit < '0' || digit > '9')
            return false;
        *status = *status * 10 + digit - '0';
    }
    return *status >= 100 && (!line->left || cursor_skip_text(line, " "));
}

static enum http1_result parse_response(struct http1_reader *reader, struct cursor block,
                                        const char *method, struct response_head *head)
{
    struct cursor line = next_line(&block);
    if (!get_version(reader, &line) || !cursor_skip_text(&line, " ") ||
        !get_status(&line, &head->status))
        return bad(reader, 400, "the status line is malformed");
    if (read_fields(reader, block, &head->headers) == HTTP1_BAD)
        return HTTP1_BAD;
    bool bodiless =
        head->status < 200 || head->status == 204 || head->status == 304 || streq(method, "HEAD");
    if (read_framing(reader, &head->headers, &head->length) == HTTP1_BAD) {
        /* RFC 9112, 6.3: these end with their head, whatever it says. */
        if (!bodiless)
            return HTTP1_BAD;
        head->length = LENGTH_UNKNOWN;
        reader->keep_alive = false;
    }
    head->offers_websocket = headers_have_token(&head->headers, "upgrade", "websocket");
    if (head->status == 101) {
        if (!head->offers_websocket)
            return bad(reader, 400, "it switches to a protocol other than WebSocket");
        reader->framing = HTTP1_UNTIL_CLOSE;
        head->length = LENGTH_UNKNOWN;
    } else if (bodiless) {
        reader->framing = HTTP1_FINISHED;
    }
    reader->keep_alive &= reader->framing != HTTP1_UNTIL_CLOSE;
    headers_drop_transport(&head->headers);
    return HTTP1_DONE;
}

enum http1_result http1_read_response(struct http1_reader *reader, struct evbuffer *in,
                                      const char *method, struct response_head *head)
{
    struct cursor block;
    reader->is_response = true;
    enum http1_result result = find_block(reader, in, &block);
    if (result != HTTP1_DONE)
        return result;
    result = parse_response(reader, block, method, head);
    evbuffer_drain(in, block.left);
    return result;
}

static enum http1_result read_chunk_size(struct http1_reader *reader, struct evbuffer *in)
{
    struct cursor start = peek(in, MAX_CHUNK_DIGITS + 2);
    struct cursor line;
    if (!cursor_get_until(&start, '\n', &line)) {
        start = peek(in, HTTP1_MAX_CHUNK_LINE);
        if (!cursor_get_until(&start, '\n', &line))
            return start.left < HTTP1_MAX_CHUNK_LINE
                       ? HTTP1_MORE
                       : bad(reader, 400, "a chunk's line is too long");
    }
    char text[HTTP1_MAX_CHUNK_LINE];
    if (!line.left || line.at[line.left - 1] != '\r' ||
        !header_is_value(cursor_of(line.at, line.left - 1)) ||
        !cursor_to_text(line, text, sizeof text))
        return bad(reader, 400, "a chunk's line is malformed");
    /* Extensions are dropped. */
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    char next = text[digits + strspn(text + digits, " \t")];
    if (!digits || digits > MAX_CHUNK_DIGITS || (next != '\r' && next != ';'))
        return bad(reader, 400, "a chunk's size is malformed");
    reader->left = strtoull(text, NULL, 16);
    reader->framing = reader->left ? HTTP1_CHUNK_DATA : HTTP1_TRAILERS;
    evbuffer_drain(in, line.left + 1);
    return HTTP1_DONE;
}

static enum http1_result read_data(struct http1_reader *reader, struct evbuffer *in,
                                   struct evbuffer *body)
{
    size_t length = evbuffer_get_length(in);
    if (length > reader->left)
        length = (size_t)reader->left;
    evbuffer_remove_buffer(in, body, length);
    if ((reader->left -= length))
        return HTTP1_MORE;
    reader->framing = reader->framing == HTTP1_LENGTH ? HTTP1_FINISHED : HTTP1_CHUNK_END;
    return HTTP1_DONE;
}

static enum http1_result read_chunk_end(struct http1_reader *reader, struct evbuffer *in)
{
    if (evbuffer_get_length(in) < 2)
        return HTTP1_MORE;
    if (!cursor_equals(peek(in, 2), "\r\n"))
        return bad(reader, 400, "a chunk is longer than it says");
    evbuffer_drain(in, 2);
    reader->framing = HTTP1_CHUNK_SIZE;
    return HTTP1_DONE;
}

static enum http1_result read_trailers(struct http1_reader *reader, struct evbuffer *in,
                                       struct headers *trailers)
{
    struct cursor block;
    enum http1_result result = find_block(reader, in, &block);
    if (result != HTTP1_DONE || (result = read_fields(reader, block, trailers)) != HTTP1_DONE)
        return result;
    headers_drop_transport(trailers);
    /* RFC 9110, 7.6.1; and 6.5.1 lets an intermediary discard them all. */
    if (streq(reader->options, "*"))
        headers_free(trailers);
    headers_remove_listed(trailers, reader->options);
    evbuffer_drain(in, block.left);
    reader->framing = HTTP1_FINISHED;
    return HTTP1_DONE;
}

enum http1_result http1_read_body(struct http1_reader *reader, struct evbuffer *in,
                                  struct evbuffer *body, struct headers *trailers)
{
    enum http1_result result = HTTP1_DONE;
    while (result == HTTP1_DONE) {
        switch (reader->framing) {
        case HTTP1_FINISHED:
            return HTTP1_DONE;
        case HTTP1_UNTIL_CLOSE:
            evbuffer_add_buffer(body, in);
            return HTTP1_MORE;
        case HTTP1_LENGTH:
        case HTTP1_CHUNK_DATA:
            result = read_data(reader, in, body);
            break;
        case HTTP1_CHUNK_SIZE:
            result = read_chunk_size(reader, in);
            break;
        case HTTP1_CHUNK_END:
            result = read_chunk_end(reader, in);
            break;
        case HTTP1_TRAILERS:
            result = read_trailers(reader, in, trailers);
            break;
        }
    }
    return result;
}

void http1_put_text(struct evbuffer *out, const char *text)
{
    evbuffer_add(out, text, strlen(text));
}

void http1_put_field(struct evbuffer *out, const char *name, const char *value)
{
    http1_put_text(out, name);
    http1_put_text(out, ": ");
    http1_put_text(out, value);
    http1_put_text(out, "\r\n");
}

void http1_put_fields(struct evbuffer *out, const struct headers *headers)
{
    for (size_t i = 0; i < headers->count; i++)
        http1_put_field(out, headers->items[i].name, headers->items[i].value);
}

void http1_put_length(struct evbuffer *out, int64_t length)
{
    if (length == LENGTH_UNKNOWN)
        http1_put_text(out, "Transfer-Encoding: chunked\r\n");
    else
        evbuffer_add_printf(out, "Content-Length: %" PRId64 "\r\n", length);
}

void http1_put_chunk(struct evbuffer *out, struct evbuffer *data)
{
    if (!evbuffer_get_length(data))
        return;
    evbuffer_add_printf(out, "%zx\r\n", evbuffer_get_length(data));
    evbuffer_add_buffer(out, data);
    http1_put_text(out, "\r\n");
}

void http1_put_last_chunk(struct evbuffer *out, const struct headers *trailers)
{
    http1_put_text(out, "0\r\n");
    http1_put_fields(out, trailers);
    http1_put_text(out, "\r\n");
}
