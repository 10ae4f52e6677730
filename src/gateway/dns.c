/* Reads a DNS query and writes its answer. */
#include "gateway/dns.h"

#include <string.h>

enum {
    FLAG_RESPONSE = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_AUTHORITATIVE = 0x0400,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
    CODE_NO_SUCH_NAME = 3,
    TYPE_A = 1,
    CLASS_INTERNET = 1,
    POINTER_TO_QUESTION = 0xc00c,
    MAX_LABEL = 63,
    TTL_SECONDS = 60,
};

static bool get_name(struct cursor *in, char host[HOST_SIZE])
{
    cleanup_buf struct buf name = BUF_INIT(HOST_SIZE - 1);
    bool plain = true;
    for (;;) {
        uint8_t length;
        struct cursor label;
        if (!cursor_get_u8(in, &length) || length > MAX_LABEL ||
            !cursor_get_part(in, length, &label) || name.overflow)
            return false;
        if (!length)
            break;
        plain = plain && !memchr(label.at, '.', label.left);
        buf_put(&name, label.at, label.left);
        buf_put_u8(&name, '.');
    }
    if (!plain || !host_normalise(buf_cursor(&name), host))
        *host = '\0';
    return true;
}

bool dns_parse_query(struct cursor packet, struct dns_query *query)
{
    uint16_t questions;
    uint16_t type;
    uint16_t class;
    if (!cursor_get_u16(&packet, &query->id) || !cursor_get_u16(&packet, &query->flags) ||
        !cursor_get_u16(&packet, &questions) || !cursor_get_part(&packet, 6, NULL) ||
        (query->flags & (FLAG_RESPONSE | FLAG_OPCODE)) || questions != 1)
        return false;
    struct cursor start = packet;
    if (!get_name(&packet, query->host) || !cursor_get_u16(&packet, &type) ||
        !cursor_get_u16(&packet, &class))
        return false;
    query->wants_ipv4 = type == TYPE_A && class == CLASS_INTERNET;
    return cursor_get_part(&start, start.left - packet.left, &query->question);
}

void dns_put_answer(struct buf *out, const struct dns_query *query, uint32_t address)
{
    buf_put_u16(out, query->id);
    buf_put_u16(out, (uint16_t)(FLAG_RESPONSE | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE |
                                (query->flags & FLAG_RECURSION_DESIRED) |
                                (*query->host ? 0 : CODE_NO_SUCH_NAME)));
    buf_put_u16(out, 1);
    buf_put_u16(out, address != 0);
    buf_put_u32(out, 0);
    buf_put(out, query->question.at, query->question.left);
    if (!address)
        return;
    buf_put_u16(out, POINTER_TO_QUESTION);
    buf_put_u16(out, TYPE_A);
    buf_put_u16(out, CLASS_INTERNET);
    buf_put_u32(out, TTL_SECONDS);
    buf_put_u16(out, sizeof address);
    buf_put_u32(out, address);
}
