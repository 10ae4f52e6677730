/* Hexadecimal digits. */
#include "gateway/inspect/hex.h"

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
