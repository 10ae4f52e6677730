/* The sockets and events that both ends of a guest's channel make. */
#include "guest/sockets.h"

#include <event2/event.h>
#include <netinet/tcp.h>

enum { BACKLOG = 1024 };

struct sockaddr_in socket_address(uint32_t address, uint16_t port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons(port),
                                 .sin_addr.s_addr = htonl(address) };
}

struct event *watch_readable(struct event_base *events, int fd,
                             void (*callback)(int fd, short what, void *context), void *context)
{
    struct event *event = event_new(events, fd, EV_READ | EV_PERSIST, callback, context);
    if (!event || event_add(event, NULL) < 0)
        abort();
    return event;
}

void watch_close(void *event)
{
    if (event) {
        int fd = event_get_fd(event);
        event_free(event);
        close(fd);
    }
}

/* The program at the far end has already decided what goes in one segment. */
static void send_at_once(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static void on_caller(int listen_fd, short what, void *context)
{
    (void)what;
    const struct acceptor *acceptor = context;
    int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        send_at_once(fd);
        acceptor->accepted(acceptor, fd);
    }
}

struct acceptor *acceptor_new(struct event_base *events, const void *local, socklen_t length,
                              int type, const struct acceptor *model)
{
    int family = ((const struct sockaddr *)local)->sa_family;
    cleanup_fd int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(fd, local, length) < 0 || listen(fd, BACKLOG) < 0)
        return NULL;
    struct acceptor *acceptor = xmalloc(sizeof *acceptor);
    *acceptor = *model;
    acceptor->event = watch_readable(events, take_fd(&fd), on_caller, acceptor);
    return acceptor;
}

void acceptor_free(void *acceptor)
{
    if (acceptor)
        watch_close(((struct acceptor *)acceptor)->event);
    free(acceptor);
}

int socket_connect(const void *remote, socklen_t length, int type)
{
    cleanup_fd int fd =
        socket(((const struct sockaddr *)remote)->sa_family, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, remote, length) < 0 || evutil_make_socket_nonblocking(fd) < 0)
        return -1;
    send_at_once(fd);
    return take_fd(&fd);
}

bool ports_next(struct cursor *in, enum wire_port *kind, uint16_t *port)
{
    uint8_t byte = 0;
    bool got = cursor_get_u8(in, &byte) && cursor_get_u16(in, port);
    *kind = byte;
    return got;
}

static bool is_listed(struct cursor ports, enum wire_port wanted, const void *port)
{
    enum wire_port kind;
    for (uint16_t listed; ports_next(&ports, &kind, &listed);)
        if (kind == wanted && memcmp(&listed, port, sizeof listed) == 0)
            return true;
    return false;
}

void acceptors_prune(struct map *acceptors, struct cursor ports, enum wire_port kind)
{
    for (struct map_entry *entry = map_next(acceptors, NULL), *next; entry; entry = next) {
        next = map_next(acceptors, entry);
        if (!is_listed(ports, kind, entry->key))
            acceptor_free(map_erase(acceptors, entry->key, entry->length));
    }
}
