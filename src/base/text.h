/* Keeps untrusted text harmless on its way to a terminal or a shell. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <string.h>

static inline bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && streq(text + length - tail, suffix);
}

/* Copies as much as fits, always terminated. Returns whether all of it did. */
bool text_copy(char *to, size_t size, const char *from);

/* Returns valid UTF-8 on one line: control characters, invisible and direction marks and broken
 * sequences are spelled \n, \t or \xNN. Escaping twice changes nothing more. */
returns_memory char *text_escape(const char *text);

/* Returns the text as one shell word, quoted only if it has to be. */
returns_memory char *text_shell_word(const char *text);

/* Writes "riegel: TEXT" or "LABEL: TEXT" to stderr as one escaped line. */
void say(const char *format, ...) printf_like(1, 2);
void say_as(const char *label, const char *format, ...) printf_like(2, 3);

/* Whether fd is a terminal on which the user wants colour. */
bool text_wants_colour(int fd);
