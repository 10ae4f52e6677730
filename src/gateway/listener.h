/* Accepts connections, up to the gateway's limit. */
#pragma once

#include <event2/event.h>

struct listener {
    void (*accepted)(struct listener *listener, int fd); /* takes fd */
    struct event *readable;
};

/* Takes fd, a non-blocking listening socket. */
void listener_open(struct listener *listener, int fd);
void listener_close(struct listener *listener);

/* Closes a socket so that its peer sees an error. */
void socket_reset(int fd);
