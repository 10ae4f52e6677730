/* Base64. */
#include "base/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct cursor in, struct buf *out)
{
    while (in.left) {
        uint8_t bytes[3] = { 0 };
        size_t count = 0;
        while (count < 3 && cursor_get_u8(&in, &bytes[count]))
            count++;
        uint32_t group = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
        for (size_t i = 0; i < 4; i++)
            buf_put_u8(out, i <= count ? (uint8_t)alphabet[group >> (18 - 6 * i) & 63] : '=');
    }
}

bool base64_decode(struct cursor in, struct buf *out)
{
    uint32_t group = 0;
    unsigned bits = 0;
    for (uint8_t character; cursor_get_u8(&in, &character);) {
        if (character == '=')
            return (in.left == 0 || cursor_equals(in, "=")) && !out->overflow;
        const char *found = character ? strchr(alphabet, character) : NULL;
        if (!found)
            return false;
        group = (group & 0xff) << 6 | (uint32_t)(found - alphabet);
        if ((bits += 6) >= 8)
            buf_put_u8(out, (uint8_t)(group >> (bits -= 8)));
    }
    return !out->overflow;
}
