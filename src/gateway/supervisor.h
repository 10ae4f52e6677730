/* The gateway's way to its supervisor; gateway/wire.h has the messages. */
#pragma once

#include "base/channel.h"
#include "gateway/wire.h"

void supervisor_open(const struct message_rule *rules, size_t rule_count);
void supervisor_send(enum from_gateway type, const struct buf *body);
/* Blocks until this and all before it is sent. */
void supervisor_send_last(enum from_gateway type, const struct buf *body);

struct call {
    uint64_t id; /* 0 unless a reply is awaited */
    void (*done)(struct call *call, struct cursor reply);
};

/* Puts the id before the arguments. `done` is called from the event loop, unless cancelled. */
void supervisor_call(struct call *call, enum from_gateway type, const struct buf *arguments);
void supervisor_cancel(struct call *call);

/* The handler of GATEWAY_REPLY. */
must_check int supervisor_on_reply(void *context, struct message *message, struct error *err);
