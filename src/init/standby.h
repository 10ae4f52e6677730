/* A child of the first process that confines itself, reports, and waits to be started. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct standby {
    const char *name; /* static, for messages */
    pid_t pid;
    int start_fd;
};

/* Returns in both processes; in the child, pid is 0. */
must_check int standby_fork(struct standby *child, const char *name, struct error *err);

/* In the child. The first takes fd, which may be -1, and returns when the child is started. */
void standby_report_ready(const struct standby *child, int fd);
_Noreturn void standby_report_failure(const struct standby *child, const struct error *err);

/* In the parent. `fd` receives the child's descriptor, or is NULL if none is due. */
must_check int standby_await(const struct standby *child, int *fd, struct error *err);
must_check int standby_start(struct standby *child, struct error *err);
