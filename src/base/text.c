/* Keeps untrusted text harmless on its way to a terminal or a shell. */
#include "base/text.h"

#include "base/buf.h"

#include <stdio.h>
#include <termios.h>

bool text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memmove(to, from, length);
    to[length] = '\0';
    return from[length] == '\0';
}

static bool is_printable(uint32_t point)
{
    static const struct {
        uint32_t first, last;
    } unprintable[] = {
        { 0x0000, 0x001f },   { 0x007f, 0x009f }, /* C0 and C1 controls */
        { 0x061c, 0x061c },   { 0x200b, 0x200f }, /* zero-width and direction marks */
        { 0x2028, 0x202e },   { 0x2060, 0x2069 }, /* line separators, overrides, isolates */
        { 0xd800, 0xdfff },   { 0xfeff, 0xfeff }, /* surrogates, byte-order mark */
        { 0xe0000, 0xe007f },                     /* invisible tags */
    };
    for (size_t i = 0; i < ARRAY_SIZE(unprintable); i++)
        if (point >= unprintable[i].first && point <= unprintable[i].last)
            return false;
    return point <= 0x10ffff;
}

/* The length of the printable character at the start of the text, or 0. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t point = text[0] & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    return point >= smallest[length] && is_printable(point) ? length : 0;
}

char *text_escape(const char *text)
{
    struct buf out = BUF_INIT(strlen(text) * 4);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = printable_length(at);
        if (length)
            buf_put(&out, at, length);
        else if (*at == '\n' || *at == '\t')
            buf_put_text(&out, *at == '\n' ? "\\n" : "\\t");
        else
            buf_printf(&out, "\\x%02x", *at);
        at += length ? length : 1;
    }
    return buf_take_text(&out);
}

char *text_shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,/:@%";
    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);
    struct buf out = BUF_INIT(strlen(text) * 4 + 2);
    buf_put_u8(&out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buf_put_text(&out, "'\\''");
        else
            buf_put(&out, text, 1);
    }
    buf_put_u8(&out, '\'');
    return buf_take_text(&out);
}

static printf_like(2, 0) void say_line(const char *label, const char *format, va_list args)
{
    cleanup_free char *text = xvasprintf(format, args);
    cleanup_free char *escaped = text_escape(text);
    /* While the relay keeps the terminal raw, a line feed does not return the cursor. */
    struct termios mode;
    bool raw = tcgetattr(STDERR_FILENO, &mode) == 0 && !(mode.c_oflag & OPOST);
    fprintf(stderr, "%s: %s%s", label, escaped, raw ? "\r\n" : "\n");
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_line("riegel", format, args);
    va_end(args);
}

void say_as(const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_line(label, format, args);
    va_end(args);
}

bool text_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(refusal && *refusal) && terminal && !streq(terminal, "dumb");
}
