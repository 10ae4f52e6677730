/* Matches text against wildcards, in time bounded by the product of the two lengths. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>

enum glob_flag {
    GLOB_FOLD = 1,   /* ignore the case of ASCII letters */
    GLOB_PREFIX = 2, /* glob_match_path: also match all that lies below a match */
};

/* `*` is any text, `?` one character, `[a-z]` and `[!a-z]` a set; a backslash quotes. */
bool glob_match(const char *pattern, const char *text, unsigned flags);

/* The same for each name between slashes. A name that is `**` stands for any number of names: at
 * the end of the pattern, for at least one. */
bool glob_match_path(const char *pattern, const char *path, unsigned flags);

/* Why the pattern is malformed, or NULL. */
const char *glob_problem(const char *pattern);

/* The pattern that matches only this text. */
returns_memory char *glob_quote(const char *text);
