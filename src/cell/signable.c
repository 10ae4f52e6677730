/* Tells what a cell asks the host to sign. */
#include "cell/signable.h"

#include <string.h>

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

/* Moves past the next line if it starts with `name`, and gives the rest of that line. */
static bool take_header(struct cursor *in, const char *name, struct cursor *value)
{
    struct cursor rest = *in;
    if (!cursor_skip_text(&rest, name) || !cursor_get_until(&rest, '\n', value))
        return false;
    *in = rest;
    return true;
}

static bool is_object_id(struct cursor value)
{
    char text[SHA256_DIGITS + 1];
    return (value.left == SHA1_DIGITS || value.left == SHA256_DIGITS) &&
           cursor_to_text(value, text, sizeof text) && !text[strspn(text, "0123456789abcdef")];
}

static bool is_commit(struct cursor in)
{
    struct cursor value;
    if (!take_header(&in, "tree ", &value) || !is_object_id(value))
        return false;
    while (take_header(&in, "parent ", &value))
        if (!is_object_id(value))
            return false;
    return take_header(&in, "author ", &value) && take_header(&in, "committer ", &value);
}

static bool is_tag(struct cursor in)
{
    struct cursor value;
    return take_header(&in, "object ", &value) && is_object_id(value) &&
           take_header(&in, "type ", &value) && take_header(&in, "tag ", &value) &&
           take_header(&in, "tagger ", &value);
}

const char *signable_kind(struct cursor payload)
{
    if (payload.left == 0 || memchr(payload.at, '\0', payload.left))
        return NULL;
    return is_commit(payload) ? "commit" : is_tag(payload) ? "tag" : NULL;
}
