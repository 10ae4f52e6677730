/* Opens a connection to an allowed host: name, address check, TCP, company proxy, TLS. */
#pragma once

#include "gateway/endpoint.h"
#include "gateway/exchange.h"
#include "gateway/link.h"

enum { DIAL_TIMEOUT_MS = 15000 };

enum dial_kind {
    DIAL_STREAM,    /* bytes as they are */
    DIAL_PLAIN,     /* the same, for HTTP that a proxy must not read */
    DIAL_HTTP,      /* plain HTTP/1.1, which a proxy takes request by request */
    DIAL_TLS_HTTP1, /* verified TLS */
    DIAL_TLS,       /* the same, and HTTP/2 is offered */
    DIAL_FORWARD,   /* a forwarded port: no address check */
};

struct dial_plan {
    struct endpoint to;
    enum dial_kind kind;
    bool private_ok;
    bool loopback_only; /* it will carry a secret in plain text */
};

struct dial;
struct proxy;

struct dial_ops {
    /* Hand the link over before returning. `proxy` is set if requests go to that proxy. */
    void (*connected)(void *context, struct link *link, const struct proxy *proxy);
    /* With a rule it is a denial, otherwise a fault. */
    void (*failed)(void *context, const char *step, const struct refusal *failure);
    /* May be NULL. */
    void (*passed)(void *context, const char *step, const char *finding);
};

/* Ends with one call of `connected` or `failed`, after it has returned; the dial is then gone. */
struct dial *dial_start(const struct dial_plan *plan, const struct dial_ops *ops, void *context);
void dial_cancel(struct dial *dial);
