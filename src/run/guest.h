/* Makes the relay (src/guest) the cell's command, for the tiers that have a guest. */
#pragma once

#include "run/run.h"

/* Call one of the three from the tier's `prepare`. */

/* The relay starts the engine as a command of the cell, with the stream on ENGINE_FD_STREAM. */
must_check int run_guest_within(struct run *run, const struct strv *engine, struct error *err);

/* The same for a guest on another machine. Takes fd, which the engine gets as ENGINE_FD_REMOTE. */
must_check int run_guest_remote(struct run *run, const struct strv *engine, int fd,
                                struct error *err);

/* The tier starts the engine, and closes these once it has handed them on. The last words written
 * to log_fd are shown if the guest fails. */
struct guest_ends {
    int stream_fd, log_fd;
};
must_check int run_guest_beside(struct run *run, struct guest_ends *ends, struct error *err);

/* Tells the guest, if there is one, which ports the policy names now. */
must_check int run_guest_send_ports(struct run *run, struct error *err);
void run_guest_close(struct run *run);
