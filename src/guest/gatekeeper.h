/* Runs the command gate (steer/gate.h) in a guest that has a Linux kernel of its own. It steers as
 * it does in a native cell, but the guest's root can get round it, and can forge its reports. */
#pragma once

#include "guest/mux.h"

/* Starts the gate in a process of its own, with a stream to the host's door. Returns the way to it,
 * and sets *reports_fd to a copy of the socket that it reports on. */
must_check int gatekeeper_start(struct mux *mux, int *reports_fd, struct error *err);
/* For the command's process, just before its exec: from now on each exec waits for the gate. */
must_check int gatekeeper_submit(int gate_fd, struct error *err);
