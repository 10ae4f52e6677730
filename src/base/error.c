/* Errors that say what failed, why, and what to do. */
#include "base/error.h"

#include "base/alloc.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

static void set_message(struct error *err, const char *first, const char *second)
{
    cleanup_free char *whole = second ? xasprintf("%s: %s", first, second) : xstrdup(first);
    text_copy(err->message, sizeof err->message, whole);
}

void error_format(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    set_message(err, text, code ? strerror(code) : NULL);
    err->code = code;
    err->hint[0] = '\0';
}

void error_format_hint(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    text_copy(err->hint, sizeof err->hint, text);
}

void error_format_context(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    set_message(err, text, err->message);
}

void error_print(const struct error *err)
{
    say("%s", err->message);
    for (const char *rest = err->hint; *rest;) {
        size_t length = strcspn(rest, "\n");
        cleanup_free char *line = xstrndup(rest, length);
        say_as("hint", "%s", line);
        rest += length + (rest[length] == '\n');
    }
}
