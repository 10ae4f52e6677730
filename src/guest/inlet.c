/* A guest's side of its network. */
#include "guest/inlet.h"

#include "base/map.h"
#include "base/netwire.h"
#include "cell/loopback.h"
#include "guest/dialler.h"
#include "guest/sockets.h"

#include <event2/event.h>

enum {
    MAX_ADDRESSES = 256, /* then the one whose name was asked for longest ago makes room */
    MAX_QUERIES = 1024,
    DNS_PORT = 53,
    DNS_BEFORE_ANSWER_COUNT = 4, /* after the id: flags, and the count of questions */
};

struct place {
    uint32_t address;
    uint64_t used;
    struct map acceptors; /* port -> struct acceptor */
};

struct query {
    struct sockaddr_in from;
    uint16_t own_id;
};

struct inlet {
    struct event_base *events;
    struct mux *mux;
    struct dialler *dialler;
    int resolver_fd;
    struct query queries[MAX_QUERIES]; /* by the id under which they travel */
    uint16_t next_query;
    struct buf ports; /* the latest WIRE_PORTS */
    struct place places[MAX_ADDRESSES], loopback;
    struct map loopback6; /* port -> struct acceptor */
    uint64_t clock;
};

static void on_connection(const struct acceptor *acceptor, int fd)
{
    cleanup_buf struct buf details = BUF_INIT(WIRE_MAX_BODY);
    buf_put_u32(&details, acceptor->address);
    buf_put_u16(&details, acceptor->port);
    mux_open(acceptor->context, STREAM_CONNECT, &details, fd, MUX_BOTH);
}

/* A port that one of the guest's own servers holds stays that server's, and is tried again. */
static void listen_once(struct inlet *inlet, struct map *acceptors, const void *local,
                        socklen_t length, uint32_t address, uint16_t port)
{
    const struct acceptor model = {
        .address = address, .port = port, .accepted = on_connection, .context = inlet->mux
    };
    struct map_entry *entry = map_insert(acceptors, &port, sizeof port);
    if (!entry->value)
        entry->value = acceptor_new(inlet->events, local, length, SOCK_STREAM, &model);
}

static void serve_place(struct inlet *inlet, struct place *place, enum wire_port wanted)
{
    struct cursor ports = buf_cursor(&inlet->ports);
    enum wire_port kind;
    for (uint16_t port; ports_next(&ports, &kind, &port);) {
        if (kind != wanted)
            continue;
        const struct sockaddr_in v4 = socket_address(place->address, port);
        const struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
                                         .sin6_port = v4.sin_port,
                                         .sin6_addr = IN6ADDR_LOOPBACK_INIT };
        listen_once(inlet, &place->acceptors, &v4, sizeof v4, place->address, port);
        if (kind == PORT_FORWARDED)
            listen_once(inlet, &inlet->loopback6, &v6, sizeof v6, place->address, port);
    }
}

void inlet_set_ports(struct inlet *inlet, struct cursor ports)
{
    buf_reset(&inlet->ports);
    buf_put(&inlet->ports, ports.at, ports.left);
    acceptors_prune(&inlet->loopback6, ports, PORT_FORWARDED);
    acceptors_prune(&inlet->loopback.acceptors, ports, PORT_FORWARDED);
    serve_place(inlet, &inlet->loopback, PORT_FORWARDED);
    for (size_t i = 0; i < MAX_ADDRESSES && inlet->places[i].used; i++) {
        acceptors_prune(&inlet->places[i].acceptors, ports, PORT_NAMED);
        serve_place(inlet, &inlet->places[i], PORT_NAMED);
    }
}

static void serve_address(struct inlet *inlet, uint32_t address)
{
    struct place *place = inlet->places;
    for (size_t i = 0; i < MAX_ADDRESSES && place->address != address; i++)
        if (inlet->places[i].address == address || inlet->places[i].used < place->used)
            place = &inlet->places[i];
    if (place->address != address)
        map_free_with(&place->acceptors, acceptor_free);
    place->address = address;
    place->used = ++inlet->clock;
    serve_place(inlet, place, PORT_NAMED);
}

/* The stub's reply has at most one record, and ends with its address. */
static uint32_t address_in(struct cursor reply)
{
    uint16_t count = 0;
    uint32_t address = 0;
    bool found = cursor_get_part(&reply, DNS_BEFORE_ANSWER_COUNT, NULL) &&
                 cursor_get_u16(&reply, &count) && count == 1 &&
                 cursor_get_part(&reply, reply.left - sizeof address, NULL) &&
                 cursor_get_u32(&reply, &address);
    return found ? address : 0;
}

void inlet_answer(struct inlet *inlet, struct cursor answer)
{
    uint16_t id;
    if (!cursor_get_u16(&answer, &id))
        return;
    uint32_t address = address_in(answer);
    if ((address & NETWIRE_SYNTHETIC_MASK) == NETWIRE_SYNTHETIC_BASE)
        serve_address(inlet, address);
    const struct query *query = &inlet->queries[id % MAX_QUERIES];
    cleanup_buf struct buf reply = BUF_INIT(WIRE_MAX_DNS);
    buf_put_u16(&reply, query->own_id);
    buf_put(&reply, answer.at, answer.left);
    (void)sendto(inlet->resolver_fd, reply.data, reply.length, 0,
                 (const struct sockaddr *)&query->from, sizeof query->from);
}

/* All queries reach the stub from one socket, so each gets an id that no other has. */
static void on_query(int fd, short what, void *context)
{
    (void)what;
    struct inlet *inlet = context;
    struct query query;
    uint8_t bytes[WIRE_MAX_DNS];
    ssize_t got = recvfrom(fd, bytes, sizeof bytes, 0, (struct sockaddr *)&query.from,
                           &(socklen_t){ sizeof query.from });
    struct cursor in = cursor_of(bytes, got > 0 ? (size_t)got : 0);
    if (!cursor_get_u16(&in, &query.own_id))
        return;
    uint16_t id = inlet->next_query++;
    inlet->queries[id % MAX_QUERIES] = query;
    cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_DNS);
    buf_put_u16(&body, id);
    buf_put(&body, in.at, in.left);
    mux_send(inlet->mux, WIRE_QUERY, &body);
}

static int dial_own_server(uint32_t address, uint16_t port)
{
    const struct sockaddr_in v4 = socket_address(address, port);
    const struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
                                     .sin6_port = v4.sin_port,
                                     .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    int fd = socket_connect(&v4, sizeof v4, SOCK_STREAM);
    return fd >= 0 ? fd : socket_connect(&v6, sizeof v6, SOCK_STREAM);
}

int inlet_visit(struct inlet *inlet, uint32_t id, struct cursor details, struct error *err)
{
    struct dial_target target = { .address = INADDR_LOOPBACK, .dial = dial_own_server };
    if (!cursor_get_u16(&details, &target.port))
        return error_set(err, 0, "malformed request to connect");
    dialler_start(inlet->dialler, id, &target);
    return 0;
}

struct inlet *inlet_new(struct event_base *events, struct mux *mux, struct error *err)
{
    const struct sockaddr_in local = socket_address(NETWIRE_GATEWAY_ADDRESS, DNS_PORT);
    cleanup_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Without the right to do this, the engine has done it. */
    if (fd >= 0 && loopback_bring_up(fd) == 0)
        loopback_open_low_ports();
    struct dialler *dialler = NULL;
    if (fd < 0 || bind(fd, (const struct sockaddr *)&local, sizeof local) < 0 ||
        !(dialler = dialler_new(events, mux))) {
        error_set(err, errno, "cannot set up the guest's resolver");
        return NULL;
    }
    struct inlet *inlet = xcalloc(1, sizeof *inlet);
    inlet->events = events;
    inlet->mux = mux;
    inlet->dialler = dialler;
    inlet->resolver_fd = take_fd(&fd);
    inlet->ports = BUF_INIT(WIRE_MAX_BODY);
    inlet->loopback.address = INADDR_LOOPBACK;
    watch_readable(events, inlet->resolver_fd, on_query, inlet);
    return inlet;
}
