/* Finds the server name in a ClientHello (RFC 8446, 4.1.2; RFC 6066, 3). */
#include "gateway/client_hello.h"

enum { TYPE_CLIENT_HELLO = 1, EXTENSION_SERVER_NAME = 0, VERSION_AND_RANDOM = 34 };

static bool get_short_vector(struct cursor *in, struct cursor *part)
{
    uint8_t length;
    return cursor_get_u8(in, &length) && cursor_get_part(in, length, part);
}

static bool get_vector(struct cursor *in, struct cursor *part)
{
    uint16_t length;
    return cursor_get_u16(in, &length) && cursor_get_part(in, length, part);
}

/* Exactly one name: with two, the server might read the other. */
static bool get_server_name(struct cursor extension, char host[HOST_SIZE])
{
    struct cursor list;
    struct cursor name;
    uint8_t type;
    return !*host && get_vector(&extension, &list) && !extension.left &&
           cursor_get_u8(&list, &type) && type == 0 && get_vector(&list, &name) && !list.left &&
           host_normalise(name, host);
}

static bool read_hello(struct cursor hello, char host[HOST_SIZE])
{
    struct cursor extensions = { 0 };
    if (!cursor_get_part(&hello, VERSION_AND_RANDOM, NULL) || !get_short_vector(&hello, NULL) ||
        !get_vector(&hello, NULL) || !get_short_vector(&hello, NULL) ||
        (hello.left && !get_vector(&hello, &extensions)) || hello.left)
        return false;
    while (extensions.left) {
        uint16_t type;
        struct cursor extension;
        if (!cursor_get_u16(&extensions, &type) || !get_vector(&extensions, &extension) ||
            (type == EXTENSION_SERVER_NAME && !get_server_name(extension, host)))
            return false;
    }
    return true;
}

enum client_hello client_hello_parse(struct cursor bytes, char host[HOST_SIZE])
{
    cleanup_buf struct buf joined = BUF_INIT(CLIENT_HELLO_MAX);
    bool too_long = bytes.left > CLIENT_HELLO_MAX;
    *host = '\0';
    for (uint8_t type; cursor_get_u8(&bytes, &type);) {
        struct cursor fragment;
        if (type != TLS_HANDSHAKE_RECORD)
            return CLIENT_HELLO_BAD;
        if (!cursor_get_part(&bytes, 2, NULL) || !get_vector(&bytes, &fragment))
            break;
        buf_put(&joined, fragment.at, fragment.left);

        struct cursor message = buf_cursor(&joined);
        struct cursor hello;
        uint32_t header;
        if (!cursor_get_u32(&message, &header))
            continue;
        if (header >> 24 != TYPE_CLIENT_HELLO)
            return CLIENT_HELLO_BAD;
        if (cursor_get_part(&message, header & 0xffffff, &hello))
            return !message.left && read_hello(hello, host) ? CLIENT_HELLO_READ : CLIENT_HELLO_BAD;
    }
    return too_long ? CLIENT_HELLO_BAD : CLIENT_HELLO_INCOMPLETE;
}
