/* Connects streams without holding up the event loop: a connect() may wait for a user's answer. */
#pragma once

#include "guest/mux.h"

/* Where a stream leads. */
struct dial_target {
    uint32_t address;
    uint16_t port;
    /* May block, and runs on a thread of its own. Returns a non-blocking socket, or -1. */
    int (*dial)(uint32_t address, uint16_t port);
};

struct dialler;

/* Returns NULL with errno set. */
struct dialler *dialler_new(struct event_base *events, struct mux *mux);
/* Dials that are still under way come to nothing. */
void dialler_free(struct dialler *dialler);

/* Attaches the stream to the connection once that stands, or refuses it. */
void dialler_start(struct dialler *dialler, uint32_t id, const struct dial_target *target);
bool dialler_is_busy(const struct dialler *dialler);
