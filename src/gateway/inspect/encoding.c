/* Base64 and hexadecimal. */
#include "gateway/inspect/encoding.h"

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
        const char *found = memchr(alphabet, character, 64);
        if (!found)
            return false;
        group = (group & 0xff) << 6 | (uint32_t)(found - alphabet);
        if ((bits += 6) >= 8)
            buf_put_u8(out, (uint8_t)(group >> (bits -= 8)));
    }
    return !out->overflow;
}

void hex_encode(struct cursor in, struct buf *out)
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (uint8_t byte; cursor_get_u8(&in, &byte);)
        buf_put(out, (uint8_t[]){ digits[byte >> 4], digits[byte & 15] }, 2);
}

int hex_digit(uint8_t character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    character |= 0x20;
    return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

bool hex_get(struct cursor *in, size_t digits, uint32_t *value)
{
    struct cursor rest = *in;
    uint32_t sum = 0;
    for (uint8_t character; digits; digits--) {
        if (!cursor_get_u8(&rest, &character) || hex_digit(character) < 0)
            return false;
        sum = sum << 4 | (uint32_t)hex_digit(character);
    }
    *value = sum;
    *in = rest;
    return true;
}
