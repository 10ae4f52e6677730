/* The gateway's end of a channel. Sending never blocks, so no peer can be deadlocked by it. */
#pragma once

#include "base/channel.h"

#include <event2/event.h>
#include <sys/queue.h>

struct mailbox {
    int fd;
    const struct message_rule *rules;
    size_t rule_count;
    struct event *readable, *writable;
    STAILQ_HEAD(, letter) unsent;
    size_t unsent_bytes;
    bool vital;
};

/* The gateway exits when the peer breaks the table. A vital mailbox is served before any traffic
 * that arrived with or after its messages, and the gateway exits when its peer is gone. */
void mailbox_open(struct mailbox *box, int fd, const struct message_rule *rules, size_t rule_count,
                  bool vital);
void mailbox_send(struct mailbox *box, uint8_t type, const struct buf *body);
/* Waits until all is sent, or the peer is gone. */
void mailbox_drain(struct mailbox *box);
