/* The process that becomes the command. */
#pragma once

#include "cell/root.h"

#include <sys/types.h>

struct command_process {
    pid_t pid;
    int start_fd;
};

/* Forks a process that confines itself, runs the probe and waits. Returns the seccomp listener. */
must_check int command_prepare(struct command_process *process, struct cell_plan *plan,
                               const struct root *root, mode_t user_mask, struct error *err);
/* Lets it execute the command. */
must_check int command_start(struct command_process *process, struct error *err);
