/* Reads dotenv files, and writes the copy that a cell sees. */
#include "workspace/dotenv.h"

#include "base/strv.h"
#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_KEY = 128, MAX_PORT_DIGITS = 5, BASE64_RUN = 16 };

static bool has_word(const char *words, const char *word)
{
    cleanup_strv struct strv list = { 0 };
    strv_split(&list, words, ' ');
    for (size_t i = 0; i < list.count; i++)
        if (strcasecmp(list.items[i], word) == 0)
            return true;
    return false;
}

static bool is_harmless(const char *key, const char *value)
{
    static const char *const secret_marks[] = { "PASS", "PWD", "SECRET", "TOKEN", "KEY", "PIN" };
    const char *underscore = strrchr(key, '_');
    const char *last = underscore ? underscore + 1 : key;
    if (!*value || has_word("true false", value))
        return true;
    if (has_word("PORT", last))
        return strlen(value) <= MAX_PORT_DIGITS && !value[strspn(value, "0123456789")];
    for (size_t i = 0; i < ARRAY_SIZE(secret_marks); i++)
        if (strcasestr(key, secret_marks[i]))
            return false;
    if (has_word("ENV ENVIRONMENT MODE STAGE LEVEL", last) &&
        has_word("development dev production prod test testing staging local ci trace debug info "
                 "warn warning error",
                 value))
        return true;
    return has_word("0 1 yes no on off", value) ||
           (has_word("HOST", last) && has_word("localhost 127.0.0.1 0.0.0.0 ::1", value));
}

static void skip_blanks(struct cursor *in)
{
    while (cursor_skip_text(in, " ") || cursor_skip_text(in, "\t"))
        continue;
}

static struct cursor take_line(struct cursor *in)
{
    struct cursor line = *in;
    if (!cursor_get_until(in, '\n', &line))
        in->left = 0;
    return line;
}

static bool read_key(struct cursor *in, char key[MAX_KEY])
{
    size_t length = 0;
    while (length < MAX_KEY - 1 && in->left &&
           (isalnum(*in->at) || *in->at == '_' || *in->at == '.' || *in->at == '-') &&
           cursor_get(in, &key[length], 1))
        length++;
    key[length] = '\0';
    skip_blanks(in);
    return length > 0 && cursor_skip_text(in, "=");
}

/* A quoted value may span lines. One that never ends takes the rest of the file. */
static void read_value(struct cursor *in, struct buf *value)
{
    uint8_t quote = 0;
    uint8_t byte;
    skip_blanks(in);
    if (in->left && *in->at && strchr("\"'`", *in->at) && cursor_get_u8(in, &quote)) {
        while (cursor_get_u8(in, &byte) && byte != quote) {
            if (byte == '\\' && quote == '"' && cursor_get_u8(in, &byte) && byte == 'n')
                byte = '\n';
            buf_put_u8(value, byte ? byte : ' ');
        }
        take_line(in);
        return;
    }
    size_t kept = 0;
    for (struct cursor line = take_line(in); cursor_get_u8(&line, &byte);) {
        if (byte == '#' && kept < value->length)
            break;
        buf_put_u8(value, byte ? byte : ' ');
        kept = isspace(byte) ? kept : value->length;
    }
    buf_truncate(value, kept);
}

/* The last line of an unquoted key or certificate looks like KEY= or KEY==. */
static bool is_base64_tail(const char *key, const char *value)
{
    bool lower = strpbrk(key, "abcdefghijklmnopqrstuvwxyz") != NULL;
    return streq(value, "=") ||
           (!*value && !strchr(key, '_') && (lower || strlen(key) >= BASE64_RUN));
}

void dotenv_each(struct cursor text, dotenv_visitor *visit, void *context)
{
    cleanup_buf struct buf value = BUF_INIT(text.left);
    cursor_skip_text(&text, "\xef\xbb\xbf");
    while (text.left) {
        char key[MAX_KEY];
        skip_blanks(&text);
        if (cursor_skip_text(&text, "export "))
            skip_blanks(&text);
        if (!read_key(&text, key)) {
            take_line(&text);
            continue;
        }
        buf_reset(&value);
        read_value(&text, &value);
        if (!is_base64_tail(key, buf_text(&value)))
            visit(context, key, buf_text(&value), is_harmless(key, buf_text(&value)));
    }
}

static void write_line(void *out, const char *key, const char *value, bool harmless)
{
    buf_printf(out, "%s=%s\n", key, harmless ? value : "");
}

void dotenv_mask(struct cursor text, struct buf *out)
{
    buf_put_text(out, "# riegel hides the values in this file from the cell.\n");
    dotenv_each(text, write_line, out);
}
