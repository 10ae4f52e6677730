/* HTTP/1.1 requests and responses: how the bytes are cut up must not change what is read. */
#include "gateway/gateway.h"
#include "gateway/http1.h"

#include <string.h>

/* Writes what was read, up to the first fault, to `seen`. */
static enum http1_result read_message(struct cursor bytes, size_t piece, struct evbuffer *seen)
{
    bool is_response = bytes.left && *bytes.at == 'H';
    struct evbuffer *in = gateway_buffer();
    struct http1_reader reader = { 0 };
    struct request_head request = { 0 };
    struct response_head response = { 0 };
    cleanup_headers struct headers trailers = { 0 };
    enum http1_result head = HTTP1_MORE;
    enum http1_result result = HTTP1_MORE;
    for (struct cursor part;
         result == HTTP1_MORE && bytes.left &&
         cursor_get_part(&bytes, piece < bytes.left ? piece : bytes.left, &part);) {
        evbuffer_add_reference(in, part.at, part.left, NULL, NULL);
        if (head == HTTP1_MORE)
            head = is_response ? http1_read_response(&reader, in, "GET", &response)
                               : http1_read_request(&reader, in, &request);
        result = head == HTTP1_DONE ? http1_read_body(&reader, in, seen, &trailers) : head;
    }
    if (result == HTTP1_DONE) {
        http1_put_fields(seen, &request.headers);
        http1_put_fields(seen, &response.headers);
        http1_put_fields(seen, &trailers);
        evbuffer_add_printf(seen, "%zu left", evbuffer_get_length(in) + bytes.left);
        if (!headers_are_valid(&request.headers) || headers_get(&request.headers, "content-length"))
            abort();
    }
    headers_free(&request.headers);
    headers_free(&response.headers);
    evbuffer_free(in);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct evbuffer *whole = gateway_buffer();
    struct evbuffer *cut = gateway_buffer();
    enum http1_result result = read_message(cursor_of(data, size), size, whole);
    if (read_message(cursor_of(data, size), 1 + size % 7, cut) != result)
        abort();
    size_t length = evbuffer_get_length(whole);
    if (length != evbuffer_get_length(cut) ||
        (length && memcmp(evbuffer_pullup(whole, -1), evbuffer_pullup(cut, -1), length) != 0))
        abort();
    evbuffer_free(whole);
    evbuffer_free(cut);
    return 0;
}
