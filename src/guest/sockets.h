/* The sockets and events that both ends of a guest's channel make. */
#pragma once

#include "base/buf.h"
#include "base/guestwire.h"
#include "base/map.h"

#include <netinet/in.h>

struct event;
struct event_base;

struct sockaddr_in socket_address(uint32_t address, uint16_t port);

/* A persistent event that is watching already. */
struct event *watch_readable(struct event_base *events, int fd,
                             void (*callback)(int fd, short what, void *context), void *context);
/* Also closes the descriptor. Takes NULL. */
void watch_close(void *event);

/* A listening socket that knows what it stands for. */
struct acceptor {
    struct event *event;
    uint32_t address;
    uint16_t port;
    void (*accepted)(const struct acceptor *acceptor, int fd); /* takes the non-blocking fd */
    void *context;
};

/* Listens on `local` for a copy of `model`. Returns NULL with errno set. */
struct acceptor *acceptor_new(struct event_base *events, const void *local, socklen_t length,
                              int type, const struct acceptor *model);
void acceptor_free(void *acceptor);

/* Connects, waiting as long as it takes, and returns a non-blocking socket or -1. */
must_check int socket_connect(const void *remote, socklen_t length, int type);

/* Reads one entry of WIRE_PORTS. */
must_check bool ports_next(struct cursor *in, enum wire_port *kind, uint16_t *port);
/* Frees those of a map from port to acceptor that WIRE_PORTS does not list as of this kind. */
void acceptors_prune(struct map *acceptors, struct cursor ports, enum wire_port kind);
