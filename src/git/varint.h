/* The numbers of variable length that git's index and reftables share. */
#pragma once

#include "base/buf.h"

static inline bool git_varint_get(struct cursor *in, uint64_t *number)
{
    uint8_t byte;
    for (*number = 0; *number >> 56 == 0 && cursor_get_u8(in, &byte);) {
        *number += byte & 0x7f;
        if (!(byte & 0x80))
            return true;
        *number = (*number + 1) << 7;
    }
    return false;
}

static inline void git_varint_put(struct buf *out, uint64_t number)
{
    uint8_t bytes[10];
    size_t first = sizeof bytes - 1;
    bytes[first] = number & 0x7f;
    while (number >>= 7)
        bytes[--first] = 0x80 | (--number & 0x7f);
    buf_put(out, bytes + first, sizeof bytes - first);
}
