/* The arena: the namespaces and the scratch folder in which a test takes place. Its network is
 * loopback alone, and all its processes die with it. */
#pragma once

#include "verify/verify.h"

enum { ARENA_MAX_CELLS = 2 };

struct arena {
    const struct verify_request *request;
    bool online;  /* it keeps the host's network */
    size_t cells; /* how many will run in it */
    /* Runs as the arena's first process. Returns a new reference, or NULL with err set. */
    json_t *(*work)(const struct arena *arena, struct error *err);
    const void *context;

    /* Filled in for the work. */
    const char *scratch;
    struct verify_container containers[ARENA_MAX_CELLS];
    size_t container_count;
};

/* Returns what the work returned, once the arena and its scratch folder are gone. */
must_check json_t *arena_run(struct arena *arena, struct error *err);

/* The rest is for processes in the arena. */

/* What the cell with this number runs in, or NULL. */
const struct verify_container *arena_container(const struct arena *arena, size_t cell);
/* Kills all the others in it, and waits for them. Only for its first process. */
void arena_clear(void);
/* Sends the lookups of this process and its children to the decoy name server. */
must_check int arena_redirect_names(const char *scratch, struct error *err);
/* Gives up the capabilities that came with the arena. */
must_check int arena_leave_privileges(struct error *err);
