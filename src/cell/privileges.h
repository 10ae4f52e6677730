/* The capabilities that a process has in the cell's user namespace. All return -1 with errno. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>

/* Lets a user other than root keep them through the exec of the first process. */
must_check int privileges_keep_across_exec(void);
/* Sets aside what only a guest's engine needs, so that no overlay gets it; or takes it up again. */
must_check int privileges_hold_back(bool back);
/* Gives up all but CAP_SYS_PTRACE, which reading a caller's memory takes, and every way back. */
must_check int privileges_keep_ptrace(void);
must_check int privileges_drop_all(void);
bool privileges_are_gone(void);
