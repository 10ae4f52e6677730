/* The forms in which a header carries a key. */
#include "gateway/inspect/auth.h"

#include "base/base64.h"
#include "base/text.h"

#include <strings.h>

enum { AUTH_MAX_BYTES = 64 * 1024, AUTH_MAX_WORD = 16 };

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"

/* What clients put for the password when the key is the user name. Any other password could be
 * another account's key, which some servers prefer to the name. */
static const char *const idle_passwords[] = { "", ":", ":x", ":X", ":x-oauth-basic", ":api_token" };

static const char *const key_headers[] = {
    "authorization", "x-api-key", "api-key", "x-goog-api-key", "private-token", "job-token",
};

/* Moves past a short word and the `end` after it, if they come next. */
static const char *skip_word(const char *text, char end)
{
    size_t length = strspn(text, WORD_CHARACTERS);
    return length && length <= AUTH_MAX_WORD && text[length] == end ? text + length + 1 : text;
}

static char *replace_at(const char *text, const char *at, const char *placeholder, const char *real)
{
    return xasprintf("%.*s%s%s", (int)(at - text), text, real, at + strlen(placeholder));
}

static char *swap_plain(const char *value, const char *placeholder, const char *real)
{
    if (streq(value, placeholder))
        return xstrdup(real);
    const char *at = skip_word(value, ' ');
    at += strspn(at, " ");
    if (!streq(at, placeholder))
        at = skip_word(at, '=');
    bool quoted = *at == '"';
    at += quoted;
    if (!starts_with(at, placeholder) || !streq(at + strlen(placeholder), quoted ? "\"" : ""))
        return NULL;
    return replace_at(value, at, placeholder, real);
}

static char *decode_basic(const char *value)
{
    if (strncasecmp(value, "Basic ", 6) != 0)
        return NULL;
    value += 6 + strspn(value + 6, " ");
    cleanup_buf struct buf pair = BUF_INIT(AUTH_MAX_BYTES);
    if (!base64_decode(cursor_of(value, strlen(value)), &pair) ||
        strlen(buf_text(&pair)) != pair.length)
        return NULL;
    return buf_take_text(&pair);
}

static const char *find_in_pair(const char *pair, const char *placeholder)
{
    const char *colon = strchr(pair, ':');
    if (colon && streq(colon + 1, placeholder))
        return colon + 1;
    for (size_t i = 0; starts_with(pair, placeholder) && i < ARRAY_SIZE(idle_passwords); i++)
        if (streq(pair + strlen(placeholder), idle_passwords[i]))
            return pair;
    return NULL;
}

char *auth_swap(const char *value, const char *placeholder, const char *real)
{
    char *plain = swap_plain(value, placeholder, real);
    if (plain)
        return plain;
    cleanup_free char *pair = decode_basic(value);
    const char *at = pair ? find_in_pair(pair, placeholder) : NULL;
    if (!at)
        return NULL;
    cleanup_free char *swapped = replace_at(pair, at, placeholder, real);
    cleanup_buf struct buf out = BUF_INIT(2 * AUTH_MAX_BYTES);
    buf_put_text(&out, "Basic ");
    base64_encode(cursor_of(swapped, strlen(swapped)), &out);
    return buf_take_text(&out);
}

bool auth_mentions(const char *value, const char *placeholder)
{
    if (strstr(value, placeholder))
        return true;
    cleanup_free char *pair = decode_basic(value);
    return pair && strstr(pair, placeholder);
}

bool auth_is_empty(const char *value)
{
    return !*value || strcasecmp(value, "Bearer") == 0;
}

/* Servers in the tradition of CGI read "_" in a name as "-". */
static bool same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if ((*a == '_' ? '-' : *a | 0x20) != (*b == '_' ? '-' : *b | 0x20))
            return false;
    return *a == *b;
}

static bool is_key_header(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(key_headers); i++)
        if (same_name(name, key_headers[i]))
            return true;
    return false;
}

bool auth_headers_alike(const char *own, const char *other)
{
    return same_name(own, other) || (is_key_header(own) && is_key_header(other));
}
