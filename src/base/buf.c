/* A bounded buffer and a bounded cursor. */
#include "base/buf.h"

#include <endian.h>
#include <string.h>

void buf_free(struct buf *buf)
{
    free_pointer(&buf->data);
    *buf = BUF_INIT(buf->max);
}

void buf_reset(struct buf *buf)
{
    buf_truncate(buf, 0);
    buf->overflow = false;
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void buf_drop(struct buf *buf, size_t count)
{
    size_t kept = count < buf->length ? buf->length - count : 0;
    if (kept)
        memmove(buf->data, buf->data + count, kept);
    buf_truncate(buf, kept);
}

uint8_t *buf_extend(struct buf *buf, size_t count)
{
    if (buf->overflow || count > buf->max - buf->length || count > SIZE_MAX / 4) {
        buf->overflow = true;
        return NULL;
    }
    size_t length = buf->length + count;
    if (!buf->data || length >= buf->capacity) {
        size_t doubled = buf->capacity ? buf->capacity * 2 : 128;
        buf->capacity = doubled > length ? doubled : length + 1;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    buf->length = length;
    buf->data[length] = '\0';
    return buf->data + length - count;
}

void buf_put(struct buf *buf, const void *data, size_t length)
{
    uint8_t *space = buf_extend(buf, length);
    if (space && length)
        memcpy(space, data, length);
}

void buf_put_text(struct buf *buf, const char *text)
{
    buf_put(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    buf_put_text(buf, text);
}

void buf_put_u8(struct buf *buf, uint8_t value)
{
    buf_put(buf, &value, sizeof value);
}

void buf_put_u16(struct buf *buf, uint16_t value)
{
    buf_put(buf, &(uint16_t){ htobe16(value) }, sizeof value);
}

void buf_put_u32(struct buf *buf, uint32_t value)
{
    buf_put(buf, &(uint32_t){ htobe32(value) }, sizeof value);
}

void buf_put_u64(struct buf *buf, uint64_t value)
{
    buf_put(buf, &(uint64_t){ htobe64(value) }, sizeof value);
}

void buf_put_blob(struct buf *buf, const void *data, size_t length)
{
    if (length > UINT32_MAX)
        buf->overflow = true;
    buf_put_u32(buf, (uint32_t)length);
    buf_put(buf, data, length);
}

void buf_put_string(struct buf *buf, const char *text)
{
    buf_put_blob(buf, text, text ? strlen(text) : 0);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? (const char *)buf->data : "";
}

char *buf_take_text(struct buf *buf)
{
    char *text = buf->data ? (char *)buf->data : xstrdup("");
    *buf = BUF_INIT(buf->max);
    return text;
}

bool cursor_get_part(struct cursor *in, size_t length, struct cursor *part)
{
    if (length > in->left)
        return false;
    if (part)
        *part = cursor_of(in->at, length);
    if (length)
        *in = cursor_of(in->at + length, in->left - length);
    return true;
}

bool cursor_get(struct cursor *in, void *out, size_t length)
{
    struct cursor part;
    if (!cursor_get_part(in, length, &part))
        return false;
    if (length)
        memcpy(out, part.at, length);
    return true;
}

bool cursor_get_u8(struct cursor *in, uint8_t *value)
{
    return cursor_get(in, value, sizeof *value);
}

bool cursor_get_u16(struct cursor *in, uint16_t *value)
{
    if (!cursor_get(in, value, sizeof *value))
        return false;
    *value = be16toh(*value);
    return true;
}

bool cursor_get_u32(struct cursor *in, uint32_t *value)
{
    if (!cursor_get(in, value, sizeof *value))
        return false;
    *value = be32toh(*value);
    return true;
}

bool cursor_get_u64(struct cursor *in, uint64_t *value)
{
    if (!cursor_get(in, value, sizeof *value))
        return false;
    *value = be64toh(*value);
    return true;
}

bool cursor_get_until(struct cursor *in, char stop, struct cursor *part)
{
    const uint8_t *found = in->left ? memchr(in->at, stop, in->left) : NULL;
    return found && cursor_get_part(in, (size_t)(found - in->at), part) &&
           cursor_get_part(in, 1, NULL);
}

bool cursor_get_blob(struct cursor *in, struct cursor *blob)
{
    struct cursor rest = *in;
    uint32_t length;
    if (!cursor_get_u32(&rest, &length) || !cursor_get_part(&rest, length, blob))
        return false;
    *in = rest;
    return true;
}

bool cursor_to_text(struct cursor in, char *out, size_t size)
{
    if (in.left >= size || (in.left && memchr(in.at, '\0', in.left)))
        return false;
    out[in.left] = '\0';
    return cursor_get(&in, out, in.left);
}

bool cursor_get_string(struct cursor *in, char *out, size_t size)
{
    struct cursor rest = *in;
    struct cursor blob;
    if (!cursor_get_blob(&rest, &blob) || !cursor_to_text(blob, out, size))
        return false;
    *in = rest;
    return true;
}

bool cursor_dup_string(struct cursor *in, char **out)
{
    struct cursor rest = *in;
    struct cursor blob;
    if (!cursor_get_blob(&rest, &blob) || memchr(blob.at, '\0', blob.left))
        return false;
    *out = xstrndup((const char *)blob.at, blob.left);
    *in = rest;
    return true;
}

bool cursor_skip_text(struct cursor *in, const char *text)
{
    size_t length = strlen(text);
    return length <= in->left && (!length || memcmp(in->at, text, length) == 0) &&
           cursor_get_part(in, length, NULL);
}

bool cursor_equals(struct cursor in, const char *text)
{
    return cursor_skip_text(&in, text) && in.left == 0;
}
