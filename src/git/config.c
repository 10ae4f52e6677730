/* Reads git's configuration format, as git-config(1) describes it. */
#include "git/config.h"

#include "base/text.h"

#include <ctype.h>

struct reader {
    struct cursor in;
    bool at_end;
};

/* The end of the text reads as one more line feed, and CR LF as LF. */
static int next(struct reader *reader)
{
    uint8_t byte;
    if (cursor_skip_text(&reader->in, "\r\n"))
        return '\n';
    if (cursor_get_u8(&reader->in, &byte))
        return byte;
    reader->at_end = true;
    return '\n';
}

/* Git's own idea of white space, which lacks form feed and vertical tab. */
static bool is_space(int c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static bool is_key_character(int c)
{
    return c < 0x80 && (isalnum(c) || c == '-');
}

static void skip_line(struct reader *reader)
{
    while (next(reader) != '\n')
        continue;
}

static bool read_subsection(struct reader *reader, int c, struct buf *section)
{
    for (; is_space(c); c = next(reader))
        if (c == '\n')
            return false;
    if (c != '"')
        return false;
    buf_put_u8(section, '.');
    while ((c = next(reader)) != '"') {
        c = c == '\\' ? next(reader) : c;
        if (c == '\n')
            return false;
        buf_put_u8(section, (uint8_t)c);
    }
    return next(reader) == ']';
}

static bool read_section(struct reader *reader, struct buf *section)
{
    buf_reset(section);
    for (int c; (c = next(reader)) != ']';) {
        if (is_space(c))
            return read_subsection(reader, c, section);
        if (!is_key_character(c) && c != '.')
            return false;
        buf_put_u8(section, (uint8_t)tolower(c));
    }
    return section->length > 0;
}

static bool read_escape(struct reader *reader, struct buf *value)
{
    static const char written[] = "tbn\\\"";
    static const char meant[] = "\t\b\n\\\"";
    int c = next(reader);
    const char *found = strchr(written, c);
    if (found)
        buf_put_u8(value, (uint8_t)meant[found - written]);
    return found || c == '\n';
}

static bool read_value(struct reader *reader, struct buf *value)
{
    bool quoted = false;
    size_t kept = 0; /* the length without white space at the end */
    for (int c; (c = next(reader)) != '\n';) {
        if (!quoted && (c == '#' || c == ';')) {
            skip_line(reader);
            break;
        }
        if (!quoted && is_space(c)) {
            if (value->length)
                buf_put_u8(value, (uint8_t)c);
            continue;
        }
        if (c == '"')
            quoted = !quoted;
        else if (c != '\\')
            buf_put_u8(value, (uint8_t)c);
        else if (!read_escape(reader, value))
            return false;
        kept = value->length;
    }
    buf_truncate(value, kept);
    return !quoted;
}

static bool read_setting(struct reader *reader, int c, const struct buf *section,
                         struct git_config *config)
{
    cleanup_buf struct buf key = BUF_INIT(section->max + 1);
    cleanup_buf struct buf value = BUF_INIT(section->max);
    if (section->length)
        buf_printf(&key, "%s.", buf_text(section));
    for (; is_key_character(c); c = next(reader))
        buf_put_u8(&key, (uint8_t)tolower(c));
    while (c == ' ' || c == '\t')
        c = next(reader);
    if (c != '\n' && (c != '=' || !read_value(reader, &value)))
        return false;
    *ARRAY_PUSH(config->items, config->count) =
        (struct git_setting){ xstrdup(buf_text(&key)),
                              c == '=' ? xstrdup(buf_text(&value)) : NULL };
    return true;
}

bool git_config_parse(struct cursor text, struct git_config *config)
{
    if (text.left && memchr(text.at, '\0', text.left))
        return false;
    struct reader reader = { .in = text };
    cleanup_buf struct buf section = BUF_INIT(text.left);
    cursor_skip_text(&reader.in, "\xef\xbb\xbf");
    while (!reader.at_end) {
        int c = next(&reader);
        if (c == '#' || c == ';') {
            skip_line(&reader);
        } else if (c == '[') {
            if (!read_section(&reader, &section) || section.length > GIT_CONFIG_MAX_SECTION)
                return false;
        } else if (!is_space(c)) {
            if (c >= 0x80 || !isalpha(c) || config->count == GIT_CONFIG_MAX_SETTINGS ||
                !read_setting(&reader, c, &section, config))
                return false;
        }
    }
    return true;
}

void git_config_free(struct git_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        free(config->items[i].key);
        free(config->items[i].value);
    }
    free(config->items);
    *config = (struct git_config){ 0 };
}

const char *git_config_get(const struct git_config *config, const char *key)
{
    for (size_t i = config->count; i-- > 0;)
        if (streq(config->items[i].key, key))
            return config->items[i].value ? config->items[i].value : "true";
    return NULL;
}

bool git_key_matches(const char *pattern, const char *key)
{
    const char *star = strchr(pattern, '*');
    if (!star)
        return streq(pattern, key);
    size_t head = (size_t)(star - pattern);
    return strncmp(pattern, key, head) == 0 && ends_with(key + head, star + 1);
}
