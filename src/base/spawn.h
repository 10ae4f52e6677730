/* Starts programs on the host. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/places.h"

#include <sys/types.h>

/* Looks a program up on PATH, passing over relative and tainted entries. A name with a slash must
 * be absolute and untainted. Returns the path as found, with its symlinks. */
must_check char *spawn_find(const struct places *places, const char *name, struct error *err);

/* Appends riegel's own environment, as a program on the host may have it: without the entries of
 * PATH and its kin that spawn_find would pass over, since the program may start others. */
void spawn_environment(const struct places *places, struct strv *environment);

/* Whether the folder holds the scripts of `riegel shim`. */
bool spawn_is_shim_folder(const char *folder);

struct spawn {
    const char *path;
    const char *const *argv;
    const char *const *envp; /* NULL for an empty environment */
    const char *cwd;         /* NULL for "/" */
    const int *fds;          /* become 0, 1, 2, ... in the child; -1 is /dev/null */
    size_t fd_count;         /* 3 to 16; every other descriptor is closed */
    bool own_session;        /* away from the terminal and its signals */
};

/* Returns the child's pid. It has default signal handling, and is killed if the caller dies. */
must_check pid_t spawn_start(const struct spawn *spawn, struct error *err);

/* Runs a program to its end, with `input` (may be NULL) on stdin and stdout appended to `output`.
 * Of spawn->fds, which may be NULL, only stderr counts. Returns the exit status, or -1 if it could
 * not start, was killed, took longer than timeout_ms or wrote more than the buffer holds. */
must_check int spawn_capture(const struct spawn *spawn, const struct buf *input, struct buf *output,
                             int timeout_ms, struct error *err);

/* For a child between fork and exec: resets signals and lays out descriptors as above. */
must_check int spawn_prepare_child(const int *fds, size_t fd_count);
