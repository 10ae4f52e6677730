/* The host's side of a guest's network. */
#include "guest/outlet.h"

#include "base/map.h"
#include "guest/sockets.h"

#include <event2/event.h>

struct outlet {
    struct event_base *events;
    struct mux *mux;
    struct dialler *dialler;
    int (*dial)(uint32_t address, uint16_t port);
    struct event *resolver;
    struct map published; /* port -> struct acceptor */
};

static void on_answer(int fd, short what, void *context)
{
    (void)what;
    const struct outlet *outlet = context;
    cleanup_buf struct buf answer = BUF_INIT(WIRE_MAX_DNS);
    ssize_t got = recv(fd, buf_extend(&answer, WIRE_MAX_DNS), WIRE_MAX_DNS, MSG_DONTWAIT);
    if (got > 0) {
        buf_truncate(&answer, (size_t)got);
        mux_send(outlet->mux, WIRE_ANSWER, &answer);
    }
}

struct outlet *outlet_new(struct event_base *events, struct mux *mux, int resolver_fd,
                          int (*dial)(uint32_t address, uint16_t port))
{
    cleanup_fd int fd = resolver_fd;
    struct dialler *dialler = fd < 0 ? NULL : dialler_new(events, mux);
    if (!dialler)
        return NULL;
    struct outlet *outlet = xmalloc(sizeof *outlet);
    *outlet = (struct outlet){ .events = events, .mux = mux, .dialler = dialler, .dial = dial };
    outlet->resolver = watch_readable(events, take_fd(&fd), on_answer, outlet);
    return outlet;
}

void outlet_free(struct outlet *outlet)
{
    map_free_with(&outlet->published, acceptor_free);
    watch_close(outlet->resolver);
    dialler_free(outlet->dialler);
    free(outlet);
}

int outlet_connect(struct outlet *outlet, uint32_t id, struct cursor details, struct error *err)
{
    struct dial_target target = { .dial = outlet->dial };
    if (!cursor_get_u32(&details, &target.address) || !cursor_get_u16(&details, &target.port))
        return error_set(err, 0, "malformed request to connect");
    dialler_start(outlet->dialler, id, &target);
    return 0;
}

bool outlet_is_dialling(const struct outlet *outlet)
{
    return dialler_is_busy(outlet->dialler);
}

void outlet_query(struct outlet *outlet, struct cursor query)
{
    /* As with any datagram, one that does not get through is asked again. */
    if (query.left <= WIRE_MAX_DNS)
        (void)send(event_get_fd(outlet->resolver), query.at, query.left, MSG_DONTWAIT);
}

static void on_visitor(const struct acceptor *acceptor, int fd)
{
    cleanup_buf struct buf details = BUF_INIT(sizeof acceptor->port);
    buf_put_u16(&details, acceptor->port);
    mux_open(acceptor->context, STREAM_PUBLISHED, &details, fd, MUX_BOTH);
}

void outlet_set_ports(struct outlet *outlet, struct cursor ports)
{
    cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_BODY);
    buf_put(&body, ports.at, ports.left);
    mux_send(outlet->mux, WIRE_PORTS, &body);

    acceptors_prune(&outlet->published, ports, PORT_PUBLISHED);
    enum wire_port kind;
    for (uint16_t port; ports_next(&ports, &kind, &port);) {
        if (kind != PORT_PUBLISHED || map_find(&outlet->published, &port, sizeof port))
            continue;
        const struct sockaddr_in local = socket_address(INADDR_LOOPBACK, port);
        const struct acceptor model = { .port = port,
                                        .accepted = on_visitor,
                                        .context = outlet->mux };
        map_insert(&outlet->published, &port, sizeof port)->value =
            acceptor_new(outlet->events, &local, sizeof local, SOCK_STREAM, &model);
    }
}
