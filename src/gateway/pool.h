/* Finds each allowed request a connection to its origin, reusing those that have room. */
#pragma once

#include "gateway/link.h"
#include "gateway/side.h"

enum { POOL_IDLE_MS = 30000, POOL_MAX_IDLE = 512 };

/* Leads, later, to exchange_attach or to a refusal or failure. */
void pool_join(struct exchange *x);
/* Does nothing unless the exchange is waiting. */
void pool_leave(struct exchange *x);

/* One connection to an origin. */
struct origin {
    /* Attaches the exchange, and withdraws the offer if that was the last room. */
    void (*take)(struct origin *origin, struct exchange *x);
    struct pool *pool;
    LIST_ENTRY(origin) link;
    bool offered;
};

void pool_offer(struct origin *origin, bool has_room);
/* The connection is closing. */
void pool_forget(struct origin *origin);
/* Whether so many connections have room that one more is not worth keeping. */
bool pool_is_crowded(void);

struct proxy;

/* Each takes the link, and offers itself to the pool. */
void http1_origin_start(struct pool *pool, struct link *link, const struct proxy *proxy);
void http2_origin_start(struct pool *pool, struct link *link);
