/* Reads certificates out of PEM text. */
#include "gateway/pem.h"

#include <string.h>

enum { DER_SEQUENCE = 0x30, DER_VERSION = 0xa0 };

static int base64_value(uint8_t c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

static bool decode_lines(struct cursor text, struct buf *out)
{
    buf_reset(out);
    uint8_t *space = buf_extend(out, text.left * 3 / 4);
    size_t length = 0;
    unsigned bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; space && i < text.left; i++) {
        int value = base64_value(text.at[i]);
        if (value < 0 && (!text.at[i] || !strchr("= \t\r\n", text.at[i])))
            return false;
        if (value < 0)
            continue;
        bits = (bits << 6 | (unsigned)value) & 0xffff;
        if ((bit_count += 6) >= 8)
            space[length++] = (uint8_t)(bits >> (bit_count -= 8));
    }
    buf_truncate(out, length);
    return length > 0;
}

static bool next_block(struct cursor *text, struct cursor *lines)
{
    while (cursor_get_until(text, '-', lines))
        if (cursor_skip_text(text, "----BEGIN CERTIFICATE-----") &&
            cursor_get_until(text, '-', lines) && cursor_skip_text(text, "----END "))
            return true;
    return false;
}

bool pem_next_certificate(struct cursor *text, struct buf *der)
{
    for (struct cursor lines; next_block(text, &lines);)
        if (decode_lines(lines, der))
            return true;
    return false;
}

size_t pem_copy_certificates(struct cursor text, struct buf *out)
{
    size_t count = 0;
    for (struct cursor lines; next_block(&text, &lines); count++) {
        buf_put_text(out, "-----BEGIN CERTIFICATE-----");
        buf_put(out, lines.at, lines.left);
        buf_put_text(out, "-----END CERTIFICATE-----\n");
    }
    return count;
}

/* Moves past one element; `content` is what it holds. */
static bool der_get(struct cursor *in, uint8_t *tag, struct cursor *content)
{
    uint8_t first;
    if (!cursor_get_u8(in, tag) || !cursor_get_u8(in, &first) || first == 0x80 || first > 0x83)
        return false;
    size_t length = first < 0x80 ? first : 0;
    for (uint8_t next; first > 0x80; first--) {
        if (!cursor_get_u8(in, &next))
            return false;
        length = length << 8 | next;
    }
    return cursor_get_part(in, length, content);
}

bool der_find_subject(struct cursor certificate, struct cursor *subject)
{
    uint8_t tag;
    struct cursor outer;
    struct cursor fields;
    if (!der_get(&certificate, &tag, &outer) || !der_get(&outer, &tag, &fields) ||
        !der_get(&fields, &tag, NULL))
        return false;
    /* RFC 5280, 4.1: a version perhaps, then serial number, algorithm, issuer and validity. */
    for (int left = tag == DER_VERSION ? 4 : 3; left; left--)
        if (!der_get(&fields, &tag, NULL))
            return false;
    struct cursor start = fields;
    return der_get(&fields, &tag, NULL) && tag == DER_SEQUENCE &&
           cursor_get_part(&start, start.left - fields.left, subject);
}
