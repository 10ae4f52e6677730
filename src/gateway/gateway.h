/* What all of the gateway process shares. */
#pragma once

#include "base/error.h"
#include "gateway/later.h"

#include <event2/event.h>
#include <stdint.h>

enum {
    GATEWAY_MAX_CONNECTIONS = 4096, /* from the cell, or to published ports */
    GATEWAY_MAX_EXCHANGES = 4096,
};

/* The rules that no policy can lift, as refusals and records name them. */
#define RULE_ADDRESS "gateway.address"
#define RULE_FRONTING "gateway.fronting"
#define RULE_LIMIT "gateway.limit"
#define RULE_OVERRIDE "gateway.override"
#define RULE_PLAIN_TEXT "gateway.plain-text"
#define RULE_PROTOCOL "gateway.protocol"

struct gateway {
    struct event_base *events;
    struct policy *policy;
    size_t max_connections; /* lower than the limit if descriptors are scarce */
};

extern struct gateway gateway;

/* Sends what is still to be recorded, and exits. With an error, the run ends. */
_Noreturn void gateway_exit(const struct error *err);

/* Like every allocation here, these cannot fail. */
struct event *gateway_event(int fd, short what, event_callback_fn callback, void *context);
/* A descriptor that went unwatched would stall its peer for ever, so a failure ends the run. */
void gateway_watch(struct event *event);
struct evbuffer *gateway_buffer(void);

void timer_start(struct event *timer, unsigned timeout_ms);
