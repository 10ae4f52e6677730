/* Tries forbidden things from the command's process, before the command runs. Each function
 * fails if one of them works. None leaves a trace or sends a packet, even then. */
#pragma once

#include "cell/plan.h"

/* Before the seccomp allow list, so that the mounts and Landlock answer and not the broker. */
must_check int probe_walls(const struct cell_plan *plan, struct error *err);
must_check int probe_filter(struct error *err);
