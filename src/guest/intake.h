/* The relay's reading of all that a guest says. */
#pragma once

#include "guest/outlet.h"

enum guest_phase { GUEST_BOOTING, GUEST_STARTING, GUEST_RUNNING, GUEST_EXITED, GUEST_FAILED };

/* The context for `intake_handlers`. */
struct intake {
    struct mux *mux;
    struct outlet *outlet;
    struct dialler *dialler;
    int (*dial_door)(uint32_t, uint16_t);
    /* Called after each change of phase, and when the command has stopped. */
    void (*changed)(struct intake *intake);
    void (*stopped)(int number);

    enum guest_phase phase;
    int wait_status;      /* GUEST_EXITED: an exit, or death by a signal that ends a process */
    struct error failure; /* GUEST_FAILED */
    bool closed;          /* the guest has gone */
};

extern const struct mux_handlers intake_handlers;
