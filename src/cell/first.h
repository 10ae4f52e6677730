/* The last steps of a new process that is to be a cell's first. */
#pragma once

#include "base/error.h"

/* Runs riegel-cell afresh, with the four descriptors as its streams and its control channel. The
 * caller has every capability in the cell's user namespace. */
_Noreturn void first_execute(const char *program, const int fds[4]);
/* Reports the error as CONTROL_FAILED. */
_Noreturn void first_give_up(int control_fd, const struct error *err);
