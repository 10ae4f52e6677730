/* Finds a host's addresses: from its own text, a pin, or the host's resolver. */
#pragma once

#include "gateway/later.h"
#include "gateway/wire.h"
#include "policy/address.h"

struct addresses {
    struct address items[GATEWAY_MAX_ADDRESSES];
    size_t count;
    char failure[128]; /* why there are none */
};

struct lookup {
    struct later done;
    struct addresses found;

    /* For lookup.c. */
    LIST_ENTRY(lookup) link;
    bool waiting;
};

/* The name leaves the sandbox, so the host must have been allowed. Queues lookup->done. */
void lookup_start(struct lookup *lookup, const char *host);
void lookup_cancel(struct lookup *lookup);
