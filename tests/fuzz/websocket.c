/* WebSocket frames: each message that is read is read again after it has been framed anew. */
#include "gateway/gateway.h"
#include "gateway/websocket.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool from_client = size > 1 && data[1] & 0x80;
    struct websocket_reader *first = websocket_reader_new(from_client);
    struct websocket_reader *second = websocket_reader_new(!from_client);
    struct evbuffer *in = gateway_buffer();
    struct evbuffer *payload = gateway_buffer();
    enum websocket_opcode opcode;
    enum websocket_opcode again;
    evbuffer_add(in, data, size);
    while (websocket_read(first, in, &opcode, payload) > 0) {
        size_t length = evbuffer_get_length(payload);
        websocket_put(in, !from_client, opcode, payload);
        if (websocket_read(second, in, &again, payload) != 1 || again != opcode ||
            evbuffer_get_length(payload) != length)
            abort();
        evbuffer_drain(payload, length);
    }
    websocket_reader_free(first);
    websocket_reader_free(second);
    evbuffer_free(in);
    evbuffer_free(payload);
    return 0;
}
