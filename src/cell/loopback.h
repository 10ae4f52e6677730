/* Sets up the cell's network, which is loopback alone. */
#pragma once

#include "base/error.h"

struct loopback {
    int resolver_fd, listener_fd; /* for the gateway; see base/netwire.h */
};

must_check int loopback_start(struct loopback *loopback, struct error *err);

/* Two of its steps, which a guest takes too. `fd` is any IPv4 socket. */
must_check int loopback_bring_up(int fd);
void loopback_open_low_ports(void);
