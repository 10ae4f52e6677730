/* The arena: the namespaces and the scratch folder in which a test takes place. Its network is
 * loopback alone, and all its processes die with it. */
#pragma once

#include "base/error.h"
#include "base/places.h"

#include <jansson.h>

/* Runs as process 1 of the arena. Returns a new reference, or NULL with err set. */
typedef json_t *arena_work(const void *context, const char *scratch, struct error *err);

/* Returns what the work returned, once the arena and its scratch folder are gone. `online` keeps
 * the host's network. */
must_check json_t *arena_run(const struct places *places, bool online, arena_work *work,
                             const void *context, struct error *err);

/* The rest is for processes in the arena. */

/* Kills all the others in it, and waits for them. Only for process 1. */
void arena_clear(void);
/* Sends the lookups of this process and its children to the decoy name server. */
must_check int arena_redirect_names(const char *scratch, struct error *err);
/* Gives up the capabilities that came with the arena. */
must_check int arena_leave_privileges(struct error *err);
