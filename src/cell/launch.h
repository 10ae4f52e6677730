/* Starts a cell's first process in new namespaces, and changes the mounts of a running cell. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/stat.h>

struct cell {
    pid_t pid;
    int pid_fd;
    int control_fd; /* see cell/control.h */
};

/* Returns at once, while the process makes its namespaces and waits for a plan; what goes wrong
 * there arrives as CONTROL_FAILED. The process dies with the caller. */
must_check int cell_launch(struct cell *cell, struct error *err);

/* The child's steps: in a new user namespace, to stay who it was; then the remaining namespaces. */
must_check int cell_map_identity(uid_t uid, gid_t gid, struct error *err);
must_check int cell_enter_namespaces(struct error *err);
/* As cell_map_identity, for a child that has other ids in the namespace above. */
must_check int cell_map_identity_from(uid_t uid, gid_t gid, uid_t outer_uid, gid_t outer_gid,
                                      struct error *err);

/* Mounts `source` read-only on `target`, which is made only if `own`. */
must_check int cell_bind(const struct cell *cell, const char *source, const char *target, bool own,
                         struct error *err);
/* Unmounts `target` if it shows the expected file; otherwise fails with ESTALE. */
must_check int cell_unbind(const struct cell *cell, const char *target, const struct stat *expected,
                           struct error *err);
