/* A bounded buffer to write bytes to, and a bounded cursor to read untrusted bytes with.
 * Integers are big-endian. A "blob" or "string" is a 32-bit length and that many bytes. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* A write that would pass max is dropped and sets `overflow`, and so are all later ones: check
 * once at the end. Once anything is written, a NUL follows the data. */
struct buf {
    uint8_t *data;
    size_t length, capacity, max;
    bool overflow;
};

#define BUF_INIT(limit) ((struct buf){ .max = (limit) })
#define cleanup_buf cleanup(buf_free)

void buf_free(struct buf *buf);
/* Empties the buffer and forgets an overflow. */
void buf_reset(struct buf *buf);
/* Removes bytes from the front, or cuts the buffer to a length. */
void buf_drop(struct buf *buf, size_t count);
void buf_truncate(struct buf *buf, size_t length);
/* Lengthens the buffer and returns the new, unset bytes; NULL on overflow. */
uint8_t *buf_extend(struct buf *buf, size_t count);

void buf_put(struct buf *buf, const void *data, size_t length);
void buf_put_text(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) printf_like(2, 3);
void buf_put_u8(struct buf *buf, uint8_t value);
void buf_put_u16(struct buf *buf, uint16_t value);
void buf_put_u32(struct buf *buf, uint32_t value);
void buf_put_u64(struct buf *buf, uint64_t value);
void buf_put_blob(struct buf *buf, const void *data, size_t length);
/* NULL is written as the empty string. */
void buf_put_string(struct buf *buf, const char *text);

/* The content as a C string: borrowed, or taken out so that the buffer is left empty. */
const char *buf_text(const struct buf *buf);
returns_memory char *buf_take_text(struct buf *buf);

/* Borrows its bytes. A get that fails returns false and moves nothing. */
struct cursor {
    const uint8_t *at;
    size_t left;
};

static inline struct cursor cursor_of(const void *data, size_t length)
{
    return (struct cursor){ data, length };
}

static inline struct cursor buf_cursor(const struct buf *buf)
{
    return cursor_of(buf_text(buf), buf->length);
}

must_check bool cursor_get(struct cursor *in, void *out, size_t length);
must_check bool cursor_get_u8(struct cursor *in, uint8_t *value);
must_check bool cursor_get_u16(struct cursor *in, uint16_t *value);
must_check bool cursor_get_u32(struct cursor *in, uint32_t *value);
must_check bool cursor_get_u64(struct cursor *in, uint64_t *value);
/* Splits off the next `length` bytes; `part` may be NULL to skip them. */
must_check bool cursor_get_part(struct cursor *in, size_t length, struct cursor *part);
/* Splits off what lies before the next `stop` byte, and moves past that byte. */
must_check bool cursor_get_until(struct cursor *in, char stop, struct cursor *part);
must_check bool cursor_get_blob(struct cursor *in, struct cursor *blob);
/* Both fail on a string that holds a NUL; the first also on one that does not fit. */
must_check bool cursor_get_string(struct cursor *in, char *out, size_t size);
must_check bool cursor_dup_string(struct cursor *in, char **out);
/* Moves past `text` if it comes next. */
bool cursor_skip_text(struct cursor *in, const char *text);
/* Whether what is left is exactly `text`. */
bool cursor_equals(struct cursor in, const char *text);
/* Copies what is left as a C string; fails if it holds a NUL or does not fit. */
must_check bool cursor_to_text(struct cursor in, char *out, size_t size);
