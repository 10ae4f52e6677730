/* Finds the file that an exec names, and what the rules need to know of it. */
#pragma once

#include "base/map.h"
#include "trap/trap.h"

#include <limits.h>

struct exec_file {
    char real_path[PATH_MAX]; /* "" if it is too long */
    /* From a first line such as "#!/usr/bin/env node"; either may be "". */
    char interpreter[256], interpreter_arg[256];
    bool installed; /* neither the file nor the link to it lies where the cell can write */
};

/* What is known of the system's programs. Zero all but the workspace. */
struct exec_files {
    const char *workspace;
    struct map known;
};

/* `flags` are those of execveat. Returns -1 with the errno that the kernel would give, also for a
 * file that is not executable. */
must_check int exec_file_find(struct exec_files *files, const struct trap *trap, int dir_fd,
                              const char *path, uint64_t flags, struct exec_file *file);

/* The path of an open file in the cell. */
must_check int exec_real_path(int fd, char path[PATH_MAX]);
/* Whether the path names a descriptor, so that its last name says nothing of the program. */
bool exec_names_descriptor(const char *path);
