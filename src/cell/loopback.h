/* Sets up the cell's network, which is loopback alone. */
#pragma once

#include "base/error.h"

struct loopback {
    int resolver_fd, listener_fd; /* for the gateway; see base/netwire.h */
};

must_check int loopback_start(struct loopback *loopback, struct error *err);
