/* Walks JSON where it lies. */
#include "gateway/inspect/span.h"

#include "gateway/inspect/hex.h"

#include <string.h>

uint8_t span_type(struct cursor value)
{
    uint8_t first = 0;
    return cursor_get_u8(&value, &first) ? first : 0;
}

static size_t skip_any(struct cursor *in, const char *characters)
{
    size_t count = 0;
    while (count < in->left && in->at[count] && strchr(characters, in->at[count]))
        count++;
    return cursor_get_part(in, count, NULL) ? count : 0;
}

static void skip_space(struct cursor *in)
{
    skip_any(in, " \t\r\n");
}

/* Raw control characters and unknown escapes pass: they cannot move the string's end. */
static bool skip_string(struct cursor *in)
{
    if (!cursor_skip_text(in, "\""))
        return false;
    for (struct cursor part; cursor_get_until(in, '"', &part);) {
        size_t backslashes = 0;
        while (backslashes < part.left && part.at[part.left - 1 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return true;
    }
    return false;
}

static bool skip_value(struct cursor *in, unsigned depth);

static bool skip_key(struct cursor *in, struct cursor *key)
{
    *key = *in;
    if (!skip_string(in))
        return false;
    key->left -= in->left;
    skip_space(in);
    if (!cursor_skip_text(in, ":"))
        return false;
    skip_space(in);
    return true;
}

static bool skip_items(struct cursor *in, const char *end, unsigned depth)
{
    skip_space(in);
    if (cursor_skip_text(in, end))
        return true;
    do {
        struct cursor key;
        skip_space(in);
        if ((*end == '}' && !skip_key(in, &key)) || !skip_value(in, depth))
            return false;
        skip_space(in);
    } while (cursor_skip_text(in, ","));
    return cursor_skip_text(in, end);
}

static bool skip_value(struct cursor *in, unsigned depth)
{
    if (depth > SPAN_MAX_DEPTH)
        return false;
    if (span_type(*in) == '"')
        return skip_string(in);
    if (cursor_skip_text(in, "{"))
        return skip_items(in, "}", depth + 1);
    if (cursor_skip_text(in, "["))
        return skip_items(in, "]", depth + 1);
    return cursor_skip_text(in, "true") || cursor_skip_text(in, "false") ||
           cursor_skip_text(in, "null") || skip_any(in, "0123456789+-.eE") > 0;
}

static bool get_value(struct cursor *in, struct cursor *value)
{
    *value = *in;
    if (!skip_value(in, 0))
        return false;
    value->left -= in->left;
    return true;
}

bool span_parse(struct cursor text, struct cursor *value)
{
    skip_space(&text);
    if (!get_value(&text, value))
        return false;
    skip_space(&text);
    return text.left == 0;
}

bool span_next(struct cursor *rest, struct span_item *item)
{
    /* What is left always ends with the container's own bracket. */
    bool in_object = rest->left && rest->at[rest->left - 1] == '}';
    if (!cursor_skip_text(rest, ",") && !cursor_skip_text(rest, in_object ? "{" : "["))
        return false;
    skip_space(rest);
    *item = (struct span_item){ .whole = *rest };
    if ((in_object && !skip_key(rest, &item->key)) || !get_value(rest, &item->value))
        return false;
    item->whole.left -= rest->left;
    skip_space(rest);
    return true;
}

struct span_word span_word(struct cursor value)
{
    struct span_word word = { 0 };
    size_t length = 0;
    uint8_t byte;
    if (!cursor_skip_text(&value, "\""))
        return word;
    while (length < sizeof word.text - 1 && cursor_get_u8(&value, &byte) && byte != '"') {
        uint32_t code = byte;
        if (byte == '\\' && cursor_get_u8(&value, &byte) &&
            !(byte == 'u' && hex_get(&value, 4, &code)))
            code = strchr("bfnrt", byte) ? ' ' : byte;
        /* Go's decoder also folds the long s and the Kelvin sign. */
        if (code == 0x17f || (code == 0xc5 && cursor_skip_text(&value, "\xbf")))
            code = 's';
        if (code == 0x212a || (code == 0xe2 && cursor_skip_text(&value, "\x84\xaa")))
            code = 'k';
        if (code >= 'A' && code <= 'Z')
            code += 'a' - 'A';
        if (code != '_' && code != '-')
            word.text[length++] = (char)(code && code < 0x80 ? code : '?');
    }
    return word;
}
