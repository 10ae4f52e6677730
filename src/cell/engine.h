/* What a guest's engine finds in its namespaces. See init/engine.h. */
#pragma once

#include "base/error.h"
#include "base/inside.h"

/* The plan's attachments for it. */
#define ENGINE_STREAM "engine"
#define ENGINE_LOG "engine log"

/* A folder in memory that only the engine sees. The plan must hold an empty folder there. */
#define ENGINE_DIR INSIDE_DIR "/engine"
/* The cell's whole tree once more, without /proc, /sys and /dev. */
#define ENGINE_GUEST_ROOT ENGINE_DIR "/guest"

/* For the first process, before it forks: what is later mounted in the cell reaches the engine. */
must_check int engine_share_mounts(struct error *err);
/* For its child, which becomes root of a user namespace within the cell's. The kernel then locks
 * every mount: none can be taken away, looked under or made writable. */
must_check int engine_enter_namespaces(struct error *err);
