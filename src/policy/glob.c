/* Matches text against wildcards. Only the latest star is ever retried, which is enough. */
#include "policy/glob.h"

#include "base/buf.h"

#include <ctype.h>
#include <string.h>

struct span {
    const char *at, *end;
};

/* Takes one UTF-8 character as a number that keeps their order; a stray byte stands for itself. */
static uint32_t take_character(struct span *text)
{
    uint32_t code = (unsigned char)*text->at++;
    if (code < 0xc0)
        return code;
    for (int i = 0; i < 3 && text->at < text->end && (*text->at & 0xc0) == 0x80; i++)
        code = code << 8 | (unsigned char)*text->at++;
    return code;
}

static uint32_t take_literal(struct span *pattern)
{
    if (*pattern->at == '\\' && pattern->at + 1 < pattern->end)
        pattern->at++;
    return take_character(pattern);
}

static uint32_t other_case(uint32_t code, unsigned flags)
{
    bool letter = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
    return letter && flags & GLOB_FOLD ? code ^ 0x20 : code;
}

/* The bracket that closes the set which starts here, or NULL. */
static const char *set_end(struct span pattern)
{
    const char *at = pattern.at + 1;
    at += at < pattern.end && (*at == '!' || *at == '^');
    at += at < pattern.end && *at == ']';
    for (; at < pattern.end && *at != '/'; at++) {
        if (*at == ']')
            return at;
        at += *at == '\\' && at + 1 < pattern.end;
    }
    return NULL;
}

/* Folding only ever adds matches, also to a negated set. */
static bool set_holds(struct span set, uint32_t code)
{
    bool negated = *set.at == '!' || *set.at == '^';
    for (set.at += negated; set.at < set.end;) {
        uint32_t low = take_literal(&set);
        uint32_t high = low;
        if (set.at + 1 < set.end && *set.at == '-') {
            set.at++;
            high = take_literal(&set);
        }
        if (code >= low && code <= high)
            return !negated;
    }
    return negated;
}

static bool match_character(struct span *pattern, struct span *text, unsigned flags)
{
    uint32_t code = take_character(text);
    const char *close = *pattern->at == '[' ? set_end(*pattern) : NULL;
    if (close) {
        struct span set = { pattern->at + 1, close };
        pattern->at = close + 1;
        return set_holds(set, code) || set_holds(set, other_case(code, flags));
    }
    bool any = *pattern->at == '?';
    uint32_t wanted = take_literal(pattern);
    return any || wanted == code || wanted == other_case(code, flags);
}

static bool match_name(struct span pattern, struct span text, unsigned flags)
{
    const char *after_star = NULL;
    struct span retry = text;
    while (text.at < text.end) {
        if (pattern.at < pattern.end && *pattern.at == '*') {
            after_star = ++pattern.at;
            retry = text;
        } else if (pattern.at == pattern.end || !match_character(&pattern, &text, flags)) {
            if (!after_star)
                return false;
            take_character(&retry);
            pattern.at = after_star;
            text = retry;
        }
    }
    while (pattern.at < pattern.end && *pattern.at == '*')
        pattern.at++;
    return pattern.at == pattern.end;
}

static struct span whole(const char *text)
{
    return (struct span){ text, text + strlen(text) };
}

bool glob_match(const char *pattern, const char *text, unsigned flags)
{
    return match_name(whole(pattern), whole(text), flags);
}

/* Moves *rest to the next name, or to NULL after the last. */
static struct span take_name(const char **rest)
{
    struct span name = { *rest, strchrnul(*rest, '/') };
    *rest = *name.end ? name.end + 1 : NULL;
    return name;
}

bool glob_match_path(const char *pattern, const char *path, unsigned flags)
{
    const char *after_stars = NULL;
    const char *retry = NULL;
    while (path) {
        if (!pattern && flags & GLOB_PREFIX)
            return true;
        struct span wanted = pattern ? take_name(&pattern) : (struct span){ 0 };
        if (wanted.at && wanted.end - wanted.at == 2 && memcmp(wanted.at, "**", 2) == 0) {
            if (!pattern)
                return true;
            after_stars = pattern;
            retry = path;
        } else if (!wanted.at || !match_name(wanted, take_name(&path), flags)) {
            if (!retry)
                return false;
            take_name(&retry);
            pattern = after_stars;
            path = retry;
        }
    }
    return !pattern;
}

const char *glob_problem(const char *pattern)
{
    for (struct span rest = whole(pattern); rest.at < rest.end; rest.at++) {
        const char *close = *rest.at == '[' ? set_end(rest) : rest.at;
        if (!close)
            return "a '[' is not closed; write '\\[' for the character itself";
        if (*rest.at == '[' && rest.at[1] == '[' && rest.at[2] == ':')
            return "classes such as [[:digit:]] are not known; write [0-9]";
        if (*rest.at == '{' && strchr(rest.at, ',') && strchr(rest.at, '}'))
            return "{a,b} is not expanded; write one pattern for each";
        if (*rest.at == '\\' && !ispunct((unsigned char)rest.at[1]) && rest.at[1] != ' ')
            return "a backslash only quotes a wildcard; folders are separated by '/'";
        if (*rest.at == '\\' && rest.at[1] == '/')
            return "a slash cannot be quoted";
        rest.at = close + (*rest.at == '\\');
    }
    return NULL;
}

char *glob_quote(const char *text)
{
    struct buf out = BUF_INIT(2 * strlen(text));
    for (; *text; text++) {
        if (strchr("*?[{\\", *text))
            buf_put_u8(&out, '\\');
        buf_put_u8(&out, (uint8_t)*text);
    }
    return buf_take_text(&out);
}
