/* Resolves a path as the waiting caller would: from its folders, with /proc/self meaning it.
 *
 * `dir_fd` is the caller's descriptor or AT_FDCWD. No function follows a link in the /proc folder
 * of the cell's first process, whose descriptors lead outside. All return -1 with errno set. */
#pragma once

#include "trap/trap.h"

#include <limits.h>

/* Returns what the path names, opened with O_PATH. */
must_check int resolve_path(const struct trap *trap, int dir_fd, const char *path, bool follow);

/* A name in a folder, which need not exist. */
struct resolved {
    int fd;                  /* the folder; if `name` is empty, the thing itself */
    char name[NAME_MAX + 1]; /* may be "." or ".."; empty after a link such as /proc/self/fd/3 */
    bool final_slash;
};

/* Resolves all but the last name; with `follow`, also a last name that is a symlink. On success
 * the caller closes out->fd, which may be a duplicate of the waiting caller's own descriptor. */
must_check int resolve_parent(const struct trap *trap, int dir_fd, const char *path, bool follow,
                              struct resolved *out);

/* Returns the caller's descriptor, or its current folder for AT_FDCWD. */
must_check int resolve_start(const struct trap *trap, int dir_fd);
