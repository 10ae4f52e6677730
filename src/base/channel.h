/* Small typed messages between riegel's processes, over SOCK_SEQPACKET.
 *
 * A message is one type byte, a body, and at most CHANNEL_MAX_FDS descriptors. Anything larger
 * than CHANNEL_MAX_BODY travels as a descriptor from fs_memory_file. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { CHANNEL_MAX_BODY = 32 * 1024, CHANNEL_MAX_FDS = 32 };

struct message {
    uint8_t type;
    struct cursor body;       /* points into `bytes` */
    int fds[CHANNEL_MAX_FDS]; /* claim one with take_fd; message_close closes the rest */
    size_t fd_count;
    uint8_t bytes[1 + CHANNEL_MAX_BODY];
};

#define cleanup_message cleanup(message_close)
void message_close(struct message *message);

must_check int channel_pair(int fds[2], struct error *err);

/* Borrow the descriptors; `body` may be NULL. Return -1 with errno set, EMSGSIZE for a body that
 * overflowed. Sending is atomic, so threads may share a channel. */
must_check int channel_send(int fd, uint8_t type, const struct buf *body);
must_check int channel_send_fds(int fd, uint8_t type, const struct buf *body, const int *fds,
                                size_t fd_count);

/* Returns 1, 0 when the peer is gone, or -1 with errno set. In each case the message is left fit
 * for message_close. */
must_check int channel_receive(int fd, struct message *message);

/* One row for each type that a peer may send, indexed by type. */
struct message_rule {
    size_t max_length;
    size_t fd_count; /* exactly so many */
    int (*handle)(void *context, struct message *message, struct error *err);
};

/* Receives one message and hands it to its row. Returns 1 if there may be more (also when a
 * non-blocking channel had none), 0 when the peer is gone, or -1 if the message broke the table
 * or its handler failed. After -1 the peer is not to be trusted: end the channel. */
must_check int channel_dispatch(int fd, const struct message_rule *rules, size_t rule_count,
                                void *context, struct error *err);

/* Carry an error to the process that prints it. Unpacking always returns -1. */
void error_pack(const struct error *err, struct buf *out);
int error_unpack(struct error *err, struct cursor *in);
