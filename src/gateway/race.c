/* Connects to the first of several addresses that answers. */
#include "gateway/race.h"

#include "base/alloc.h"
#include "gateway/gateway.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum { HEAD_START_MS = 250, KEEP_ALIVE_SECONDS = 60 };

struct attempt {
    struct race *race;
    struct event *connected; /* NULL unless it is under way */
};

struct race {
    struct addresses addresses;
    uint16_t port;
    struct attempt attempts[GATEWAY_MAX_ADDRESSES];
    size_t started, running;
    int error;
    struct event *timer;
    race_done *done;
    void *context;
};

static int start_connect(const struct address *address, uint16_t port)
{
    struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
    struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
    memcpy(&v4.sin_addr, address->bytes + 12, sizeof v4.sin_addr);
    memcpy(&v6.sin6_addr, address->bytes, sizeof v6.sin6_addr);
    bool ipv4 = address_is_ipv4(address);
    const struct sockaddr *to = ipv4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6;
    cleanup_fd int fd = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, to, ipv4 ? sizeof v4 : sizeof v6) < 0 && errno != EINPROGRESS))
        return -1;
    /* A live stream has no time limit, so only this notices an origin that has vanished. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEP_ALIVE_SECONDS }, sizeof(int));
    return take_fd(&fd);
}

/* Returns the attempt's socket. */
static int stop(struct attempt *attempt)
{
    int fd = event_get_fd(attempt->connected);
    event_free(take_ptr(&attempt->connected));
    attempt->race->running--;
    return fd;
}

static void on_connected(int fd, short what, void *context)
{
    (void)what;
    struct attempt *attempt = context;
    struct race *race = attempt->race;
    int error = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error }) < 0)
        error = errno;
    cleanup_fd int socket_fd = stop(attempt);
    if (error) {
        race->error = error;
        timer_start(race->timer, 0);
        return;
    }
    struct address address = race->addresses.items[attempt - race->attempts];
    race->done(race->context, take_fd(&socket_fd), &address, 0);
}

static void on_timer(int unused_fd, short what, void *context)
{
    (void)unused_fd, (void)what;
    struct race *race = context;
    while (race->started < race->addresses.count) {
        struct attempt *attempt = &race->attempts[race->started];
        int fd = start_connect(&race->addresses.items[race->started++], race->port);
        if (fd < 0) {
            race->error = race->error ? race->error : errno;
            continue;
        }
        *attempt = (struct attempt){ race, gateway_event(fd, EV_WRITE, on_connected, attempt) };
        gateway_watch(attempt->connected);
        race->running++;
        timer_start(race->timer, HEAD_START_MS);
        return;
    }
    if (!race->running)
        race->done(race->context, -1, NULL, race->error);
}

struct race *race_start(const struct addresses *addresses, uint16_t port, race_done *done,
                        void *context)
{
    struct race *race = xmalloc(sizeof *race);
    *race =
        (struct race){ .addresses = *addresses, .port = port, .done = done, .context = context };
    race->timer = gateway_event(-1, 0, on_timer, race);
    timer_start(race->timer, 0);
    return race;
}

void race_free(struct race *race)
{
    if (!race)
        return;
    for (size_t i = 0; i < race->started; i++)
        if (race->attempts[i].connected)
            close(stop(&race->attempts[i]));
    event_free(race->timer);
    free(race);
}
