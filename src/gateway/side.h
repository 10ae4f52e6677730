/* How an exchange meets the connections that carry it. An exchange does all its work in a step of
 * its own, later: so a side may call it at any time, and is never called back from within. */
#pragma once

#include "gateway/endpoint.h"
#include "gateway/exchange.h"

struct side;

/* What the exchange asks of the side that receives a direction. */
struct side_ops {
    void (*head)(struct side *side);
    void (*body)(struct side *side, struct evbuffer *data); /* takes all */
    void (*end)(struct side *side);
    /* After true, call exchange_wake when that has changed. */
    bool (*congested)(struct side *side);
    /* The exchange wants more of the other direction, which this side delivers. */
    void (*resume)(struct side *side);
    /* The last call; side->x is NULL. `complete`: both directions have ended as far as this side
     * is concerned (an origin), or the response has (a client). */
    void (*detach)(struct side *side, bool complete);
    /* Passes a 1xx response on, if the client can take it now. Calls nobody. May be NULL. */
    void (*interim)(struct side *side, const struct response_head *head, bool from_http2);
};

struct side {
    const struct side_ops *ops;
    struct exchange *x;
};

/* Where a connection from the cell was headed. */
struct arrival {
    struct endpoint to;
    bool tls;
    bool fronted; /* its TLS server name is another host's */
    bool proxy;   /* it came to the proxy address: each request names its own host */
};

/* Takes what `head` holds. With a `refusal` that is the answer; otherwise the request is checked
 * and judged. `arrival` is NULL for a request of the gateway's own, which the caller fills in. */
struct exchange *exchange_new(struct side *client, const struct arrival *arrival,
                              struct request_head *head, const struct refusal *refusal);
void exchange_attach(struct exchange *x, struct side *origin);

/* A side adds to flows[to].received and .trailers, sets .head_received and .end_received, and
 * then wakes the exchange. It reads on only while the exchange wants more. */
void exchange_wake(struct exchange *x);
bool exchange_wants(const struct exchange *x, enum direction to);

/* For an origin that has read a 1xx head into x->response, which is emptied again. */
void exchange_pass_interim(struct exchange *x, bool from_http2);

enum retry { RETRY_NEVER, RETRY_IF_IDEMPOTENT, RETRY_UNPROCESSED };

/* The side is gone, and side->x becomes NULL. Harmless if its part was complete. */
void exchange_lose_client(struct exchange *x);
void exchange_lose_origin(struct exchange *x, const char *why, enum retry retry);

/* Breaks off what a grant allowed. */
void exchange_revoke(uint64_t grant);

bool response_has_body(const struct exchange *x);
/* "METHOD scheme://host/path", as the record names the request. Good until the next call. */
const char *exchange_target(const struct exchange *x);
