/* Finds or makes the place in a cell where something is to be mounted. */
#pragma once

#include "cell/plan.h"

/* Whether the plan puts this path in a folder of the cell's own, as opposed to one of the host's.
 * What is mounted at the path itself does not count. */
bool target_is_own(const struct cell_plan *plan, const char *path);

/* Returns the absolute path below root_fd, opened with O_PATH, or -1 with errno set. In the
 * cell's own folders it is made if need be, and what an earlier run put in the way is set aside.
 * Elsewhere its last name may be a symlink, which is not followed. */
must_check int target_open(int root_fd, const char *path, bool own, bool is_folder);
