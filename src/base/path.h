/* Works on paths as text, without touching the file system. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>

/* For clean paths, both absolute or both relative: the part of `path` below `folder`, "" if they
 * are the same, NULL if it lies elsewhere. The relative folder "" holds everything. */
const char *path_below(const char *path, const char *folder);

static inline bool path_within(const char *path, const char *folder)
{
    return path_below(path, folder) != NULL;
}

/* The last name of a clean path, borrowed. */
const char *path_base(const char *path);
/* All but the last name: "/" for "/a", and "" for "a". */
returns_memory char *path_parent(const char *path);
/* Joins with one slash. Either part may be empty. */
returns_memory char *path_join(const char *folder, const char *name);
/* Makes `path` absolute against `base`, without ".", ".." or repeated and final slashes. */
returns_memory char *path_clean(const char *base, const char *path);
