/* Cuts a WebSocket's bytes into whole messages, and frames messages again. */
#include "gateway/websocket.h"

#include "base/random.h"
#include "gateway/gateway.h"

enum {
    FRAME_FINAL = 0x80,
    FRAME_RESERVED = 0x70,
    FRAME_OPCODE = 0x0f,
    FRAME_MASKED = 0x80,
    LENGTH_16 = 126,
    LENGTH_64 = 127,
    MAX_FRAME_HEAD = 14,
};

struct frame {
    uint8_t flags, mask[4];
    uint64_t length;
    size_t head_length;
};

struct websocket_reader {
    bool from_client;
    uint8_t opcode; /* of the message whose fragments are in `message`, or 0 */
    struct evbuffer *raw, *message;
};

struct websocket_reader *websocket_reader_new(bool from_client)
{
    struct websocket_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct websocket_reader){ from_client, 0, gateway_buffer(), gateway_buffer() };
    return reader;
}

void websocket_reader_free(struct websocket_reader *reader)
{
    if (!reader)
        return;
    evbuffer_free(reader->raw);
    evbuffer_free(reader->message);
    free(reader);
}

/* Copies, so that many tiny frames cannot each keep a block of memory. */
static void move_masked(struct evbuffer *to, struct evbuffer *from, size_t length,
                        const uint8_t mask[4])
{
    uint8_t piece[8192];
    while (length) {
        size_t size = length < sizeof piece ? length : sizeof piece;
        evbuffer_remove(from, piece, size);
        for (size_t i = 0; i < size; i++)
            piece[i] ^= mask[i % 4];
        evbuffer_add(to, piece, size);
        length -= size;
    }
}

/* Returns 1, 0 if the head is incomplete, or -1. */
static int peek_frame(const struct websocket_reader *reader, struct frame *frame)
{
    uint8_t bytes[MAX_FRAME_HEAD];
    ev_ssize_t got = evbuffer_copyout(reader->raw, bytes, sizeof bytes);
    struct cursor in = cursor_of(bytes, got > 0 ? (size_t)got : 0);
    uint8_t second;
    uint16_t medium = 0;
    if (!cursor_get_u8(&in, &frame->flags) || !cursor_get_u8(&in, &second))
        return 0;
    if ((frame->flags & FRAME_RESERVED) || !!(second & FRAME_MASKED) != reader->from_client)
        return -1;
    uint8_t small = second & 0x7f;
    if ((small == LENGTH_16 && !cursor_get_u16(&in, &medium)) ||
        (small == LENGTH_64 && !cursor_get_u64(&in, &frame->length)) ||
        (reader->from_client && !cursor_get(&in, frame->mask, sizeof frame->mask)))
        return 0;
    if (small != LENGTH_64)
        frame->length = small == LENGTH_16 ? medium : small;
    frame->head_length = (size_t)got - in.left;
    return 1;
}

static bool frame_fits(const struct websocket_reader *reader, const struct frame *frame)
{
    uint8_t opcode = frame->flags & FRAME_OPCODE;
    if (opcode >= WEBSOCKET_CLOSE)
        return opcode <= WEBSOCKET_PONG && (frame->flags & FRAME_FINAL) &&
               frame->length < LENGTH_16;
    return opcode <= WEBSOCKET_BINARY && !opcode != !reader->opcode &&
           frame->length <= WEBSOCKET_MAX_MESSAGE - evbuffer_get_length(reader->message);
}

int websocket_read(struct websocket_reader *reader, struct evbuffer *in,
                   enum websocket_opcode *opcode, struct evbuffer *payload)
{
    evbuffer_add_buffer(reader->raw, in);
    for (;;) {
        struct frame frame = { 0 };
        int result = peek_frame(reader, &frame);
        if (result <= 0)
            return result;
        if (!frame_fits(reader, &frame))
            return -1;
        if (evbuffer_get_length(reader->raw) < frame.head_length + frame.length)
            return 0;
        evbuffer_drain(reader->raw, frame.head_length);
        uint8_t type = frame.flags & FRAME_OPCODE;
        move_masked(type >= WEBSOCKET_CLOSE ? payload : reader->message, reader->raw,
                    (size_t)frame.length, frame.mask);
        if (type < WEBSOCKET_CLOSE) {
            type |= reader->opcode;
            reader->opcode = frame.flags & FRAME_FINAL ? 0 : type;
            if (reader->opcode)
                continue;
            evbuffer_add_buffer(payload, reader->message);
        }
        *opcode = type;
        return 1;
    }
}

void websocket_put(struct evbuffer *out, bool from_client, enum websocket_opcode opcode,
                   struct evbuffer *payload)
{
    cleanup_buf struct buf head = BUF_INIT(MAX_FRAME_HEAD);
    size_t length = evbuffer_get_length(payload);
    uint8_t small = length > UINT16_MAX   ? LENGTH_64
                    : length >= LENGTH_16 ? LENGTH_16
                                          : (uint8_t)length;
    uint8_t mask[4] = { 0 };
    buf_put_u8(&head, (uint8_t)(FRAME_FINAL | opcode));
    buf_put_u8(&head, from_client ? small | FRAME_MASKED : small);
    if (small == LENGTH_16)
        buf_put_u16(&head, (uint16_t)length);
    if (small == LENGTH_64)
        buf_put_u64(&head, length);
    if (from_client) {
        random_bytes(mask, sizeof mask);
        buf_put(&head, mask, sizeof mask);
    }
    evbuffer_add(out, head.data, head.length);
    move_masked(out, payload, length, mask);
}
