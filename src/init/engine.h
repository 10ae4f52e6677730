/* The engine of a guest that needs namespaces, which the command may not make.
 *
 * It has the cell's files with the cell's rights, and no network. Landlock would forbid it to
 * mount, so it has none. Its standard input and output are the attachment ENGINE_STREAM, and its
 * standard error is ENGINE_LOG. */
#pragma once

#include "cell/plan.h"
#include "init/standby.h"

/* Forks the engine's process, if the plan names one. Call it while the first process has its
 * capabilities, and before it has another child: the run's limits go to the eldest. */
must_check int engine_prepare(struct standby *process, struct cell_plan *plan, struct error *err);
