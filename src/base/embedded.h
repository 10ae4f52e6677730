/* The files below presets/, compiled into the programs. */
#pragma once

#include "base/strv.h"

#include <string.h>

struct embedded_file {
    const char *name; /* such as "npm.json" or "names/protected.json" */
    const char *text;
    size_t length;
};

/* Ends with a row whose name is NULL. */
extern const struct embedded_file embedded_files[];

static inline const struct embedded_file *embedded_find(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}

/* Appends the words of a list file, in which "#" starts a comment. The file must exist. */
void embedded_words(const char *name, struct strv *words);
