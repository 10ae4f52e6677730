/* Picks the values that may be secrets out of hidden files. */
#pragma once

#include "base/buf.h"

enum {
    VALUES_MIN_LENGTH = 16,
    VALUES_MAX_LENGTH = 8192,
    VALUES_MAX_FILE_BYTES = 256 * 1024,
    VALUES_MAX_FILES = 1024,
    VALUES_MAX_COUNT = 2048,
};

/* Whether the text is long, and reads like no name, address, path or version. No I/O. */
bool value_looks_random(const char *text);

struct value_search {
    /* `key` is the name that the value is assigned to, or "". */
    void (*found)(void *context, const char *path, const char *key, const char *value);
    void *context;
    size_t files, values; /* so far */
    bool cut_short;       /* a limit was reached */
};

/* Finds them in text of any format: dotenv, JSON, YAML, PEM or a bare key. No I/O. */
void values_in_text(struct value_search *search, const char *path, const char *text);
/* The same for a file, or all files below a folder. Follows no symlink, and passes over what
 * cannot be read and what is not text. */
void values_in_path(struct value_search *search, const char *path);
