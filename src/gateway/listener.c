/* Accepts connections, up to the gateway's limit. */
#include "gateway/listener.h"

#include "gateway/gateway.h"
#include "gateway/link.h"
#include "gateway/tally.h"

enum { BATCH = 16 };

void socket_reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    close(fd);
}

static void turn_away(int fd)
{
    cleanup_free char *why = xasprintf("%zu connections are open already", link_count_from_cell());
    tally_event("gateway", &(struct record_event){
                               .kind = RECORD_NET,
                               .decision = RECORD_DENY,
                               .target = "a new connection",
                               .rule = RULE_LIMIT,
                               .detail = why,
                           });
    socket_reset(fd);
}

static int new_spare(void)
{
    return socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void on_readable(int listen_fd, short what, void *context)
{
    (void)what;
    /* Out of descriptors, this one makes room to turn a caller away; it would wait for ever. */
    static int spare_fd = -1;
    struct listener *listener = context;
    for (int i = 0; i < BATCH; i++) {
        if (spare_fd < 0)
            spare_fd = new_spare();
        int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
            close_fd(&spare_fd);
            fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        }
        if (fd < 0)
            return;
        if (spare_fd < 0 || link_count_from_cell() >= gateway.max_connections)
            turn_away(fd);
        else
            listener->accepted(listener, fd);
    }
}

void listener_open(struct listener *listener, int fd)
{
    listener->readable = gateway_event(fd, EV_READ | EV_PERSIST, on_readable, listener);
    gateway_watch(listener->readable);
}

void listener_close(struct listener *listener)
{
    int fd = event_get_fd(listener->readable);
    event_free(listener->readable);
    close(fd);
}
