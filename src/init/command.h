/* The process that becomes the command. */
#pragma once

#include "cell/root.h"
#include "init/standby.h"

/* Forks a process that confines itself, runs the probe and waits. Returns the seccomp listener. */
must_check int command_prepare(struct standby *process, struct cell_plan *plan,
                               const struct root *root, mode_t user_mask, struct error *err);
