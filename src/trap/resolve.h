/* Resolves a path as the waiting caller would: from its folders, with /proc/self meaning it. */
#pragma once

#include "trap/trap.h"

/* Returns what the path names, opened with O_PATH, or -1 with errno set. `dir_fd` is the caller's
 * descriptor or AT_FDCWD. Never enters the /proc folder of the cell's first process, whose
 * descriptors lead outside. */
must_check int resolve_path(const struct trap *trap, int dir_fd, const char *path, bool follow);
