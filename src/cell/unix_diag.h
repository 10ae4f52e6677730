/* Asks the kernel who listens on a unix socket. */
#pragma once

#include <stdbool.h>

/* Whether a listener in this network namespace is bound to the socket file that fd stands for. */
bool unix_diag_is_served_here(int fd);
