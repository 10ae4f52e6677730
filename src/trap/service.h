/* What the cell's first process gives to the services that run in it. */
#pragma once

#include "base/landlock.h"
#include "base/map.h"
#include "trap/trap.h"

/* A service is started once, in the finished cell, before the process confines itself and the
 * command starts. From then on the process holds no capability but CAP_SYS_PTRACE. */
struct service_start {
    struct trap_loop *loop;
    /* The process's own domain. It covers what the command may do; a service adds the host
     * folders that it was handed. The command's domain lies within and gets none of those. */
    struct landlock *domain;
    struct map *attachments;
};

/* Takes the descriptor that the supervisor attached to the plan under this name, or returns -1.
 * A service whose descriptors are absent is not wanted in this run. */
static inline int service_take(const struct service_start *start, const char *name)
{
    cleanup_free int *fd = map_remove(start->attachments, name);
    return fd ? *fd : -1;
}
