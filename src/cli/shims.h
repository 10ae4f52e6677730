/* Finds the real agent behind the scripts of `riegel shim`. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Takes every entry of this process's PATH that leads to a shim out of it. */
void shims_leave_path(void);

/* Inside a cell: becomes the agent itself. Returns only on failure. */
must_check int shims_step_aside(const struct strv *argv, struct error *err);
