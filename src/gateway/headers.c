/* The header fields of one HTTP message. */
#include "gateway/headers.h"

#include <string.h>
#include <strings.h>

enum { BLOCK_SIZE = 960, FIRST_CAPACITY = 16 };

struct text_block {
    struct text_block *next;
    size_t used, size;
    char text[];
};

void headers_free(struct headers *headers)
{
    for (struct text_block *block; (block = headers->blocks);) {
        headers->blocks = block->next;
        free(block);
    }
    free(headers->items);
    *headers = (struct headers){ 0 };
}

char *headers_keep(struct headers *headers, const void *text, size_t length)
{
    struct text_block *block = headers->blocks;
    if (!block || block->size - block->used <= length) {
        size_t size = length < BLOCK_SIZE ? BLOCK_SIZE : length + 1;
        block = xmalloc(sizeof *block + size);
        *block = (struct text_block){ .next = headers->blocks, .size = size };
        headers->blocks = block;
    }
    char *copy = block->text + block->used;
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    block->used += length + 1;
    headers->bytes += length;
    return copy;
}

static bool is_named(const struct header *header, const char *name)
{
    return (*header->name | 0x20) == (*name | 0x20) && strcasecmp(header->name, name) == 0;
}

const char *headers_get(const struct headers *headers, const char *name)
{
    for (size_t i = 0; i < headers->count; i++)
        if (is_named(&headers->items[i], name))
            return headers->items[i].value;
    return NULL;
}

size_t headers_count(const struct headers *headers, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < headers->count; i++)
        count += is_named(&headers->items[i], name);
    return count;
}

bool header_lists(const char *value, const char *token)
{
    size_t wanted = strlen(token);
    for (size_t length; *(value += strspn(value, ", \t")); value += length) {
        length = strcspn(value, ", \t");
        if (length == wanted && strncasecmp(value, token, length) == 0)
            return true;
    }
    return false;
}

bool headers_have_token(const struct headers *headers, const char *name, const char *token)
{
    for (size_t i = 0; i < headers->count; i++)
        if (is_named(&headers->items[i], name) && header_lists(headers->items[i].value, token))
            return true;
    return false;
}

static void append(struct headers *headers, struct cursor name, struct cursor value)
{
    size_t count = headers->count;
    if (!headers->items || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0))
        headers->items = xreallocarray(headers->items, count ? count * 2 : FIRST_CAPACITY,
                                       sizeof *headers->items);
    headers->items[headers->count++] = (struct header){
        .name = headers_keep(headers, name.at, name.left),
        .value = headers_keep(headers, value.at, value.left),
    };
}

void headers_add(struct headers *headers, const char *name, const char *value)
{
    append(headers, cursor_of(name, strlen(name)), cursor_of(value, strlen(value)));
}

void headers_set(struct headers *headers, const char *name, const char *value)
{
    headers_remove(headers, name);
    headers_add(headers, name, value);
}

void headers_remove(struct headers *headers, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < headers->count; i++)
        if (!is_named(&headers->items[i], name))
            headers->items[kept++] = headers->items[i];
    headers->count = kept;
}

void headers_remove_listed(struct headers *headers, const char *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < headers->count; i++)
        if (headers->items[i].value != list && !header_lists(list, headers->items[i].name))
            headers->items[kept++] = headers->items[i];
    headers->count = kept;
}

bool header_is_token(struct cursor text)
{
    for (size_t i = 0; i < text.left; i++) {
        uint8_t c = text.at[i];
        bool plain = ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '-';
        if (!plain && (!c || !strchr("!#$%&'*+.^_`|~", c)))
            return false;
    }
    return text.left > 0;
}

bool header_is_value(struct cursor text)
{
    bool bad = false;
    for (size_t i = 0; i < text.left; i++)
        bad |= (text.at[i] < ' ' && text.at[i] != '\t') || text.at[i] == 0x7f;
    return !bad;
}

bool headers_are_full(const struct headers *headers)
{
    return headers->count > HEADERS_MAX_COUNT || headers->bytes > HEADERS_MAX_BYTES;
}

struct cursor header_trim_end(struct cursor text)
{
    while (text.left && (text.at[text.left - 1] == ' ' || text.at[text.left - 1] == '\t'))
        text.left--;
    return text;
}

bool headers_take(struct headers *headers, struct cursor name, struct cursor value)
{
    if (headers_are_full(headers) || !header_is_token(name) || !header_is_value(value))
        return false;
    /* Also for HTTP/2, which may not pass such space on (RFC 9113, 8.2.1). */
    while (cursor_skip_text(&value, " ") || cursor_skip_text(&value, "\t"))
        ;
    append(headers, name, header_trim_end(value));
    return !headers_are_full(headers);
}

bool headers_are_valid(const struct headers *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        const struct header *header = &headers->items[i];
        if (!header_is_token(cursor_of(header->name, strlen(header->name))) ||
            !header_is_value(cursor_of(header->value, strlen(header->value))))
            return false;
    }
    return true;
}

void headers_drop_transport(struct headers *headers)
{
    static const char *const names[] = {
        "connection",
        "content-length",
        "expect",
        "host",
        "http2-settings",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    };
    /* RFC 9110, 7.6.1: so is every field that Connection names. */
    for (const char *listed; (listed = headers_get(headers, "connection"));)
        headers_remove_listed(headers, listed);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        headers_remove(headers, names[i]);
}

bool headers_read_length(const struct headers *headers, int64_t *length)
{
    const char *text = headers_get(headers, "content-length");
    *length = -1;
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 18 || text[digits] || headers_count(headers, "content-length") > 1)
        return false;
    *length = strtoll(text, NULL, 10);
    return true;
}
