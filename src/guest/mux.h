/* Many streams over one, each with its own back-pressure. Both ends of base/guestwire.h use it. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/guestwire.h"

#include <sys/types.h>

struct event_base;
struct mux;

enum mux_flag {
    MUX_READS = 1,  /* what the descriptor yields goes to the peer */
    MUX_WRITES = 2, /* what the peer sends goes to the descriptor */
    MUX_BOTH = MUX_READS | MUX_WRITES,
};

/* A handler that returns -1 ends the mux. What it is given is hostile. */
struct mux_handlers {
    /* The peer has opened a stream. Answer with mux_attach, now or later. */
    int (*opened)(void *context, uint32_t id, enum wire_stream kind, struct cursor details,
                  struct error *err);
    /* A frame that is about no stream. */
    int (*message)(void *context, enum wire_type type, struct cursor body, struct error *err);
    /* Called once. `err` is NULL if the peer has closed the channel. */
    void (*ended)(void *context, const struct error *err);
};

/* Takes both descriptors, which may be one, and makes them non-blocking. */
struct mux *mux_new(struct event_base *events, int in_fd, int out_fd, bool is_guest,
                    const struct mux_handlers *handlers, void *context);
/* Not from within a handler. */
void mux_free(struct mux *mux);

/* `body` may be NULL. */
void mux_send(struct mux *mux, enum wire_type type, const struct buf *body);

/* Both take fd, which must be non-blocking. Opening returns the stream, or 0 and resets the
 * connection if too many are open. Attaching -1 refuses the stream. */
uint32_t mux_open(struct mux *mux, enum wire_stream kind, const struct buf *details, int fd,
                  unsigned flags);
void mux_attach(struct mux *mux, uint32_t id, int fd, unsigned flags);
/* What the peer sends goes to a function that acts as write() on the descriptor would. */
void mux_divert(struct mux *mux, uint32_t id, ssize_t (*writer)(void *context, struct cursor bytes),
                void *context);
/* Ends the stream after what its descriptor holds now, whoever else still has it open. */
void mux_drain(struct mux *mux, uint32_t id);
