/* Tells the supervisor of each TCP port that the cell starts to listen on. */
#include "cell/listeners.h"

#include "base/channel.h"
#include "trap/caller.h"

#include <netinet/in.h>
#include <sys/syscall.h>

/* A port from this range was chosen by the kernel, for a test or for a tool's talk with itself. */
enum { FIRST_EPHEMERAL = 32768, LAST_EPHEMERAL = 60999 };

static int supervisor_fd = -1;

static uint16_t port_of(const struct trap *trap)
{
    cleanup_fd int fd = caller_get_fd(trap, (int)trap->args[0]);
    struct sockaddr_in6 address = { 0 }; /* both families keep the port in one place */
    if (fd < 0 || getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) < 0)
        return 0;
    bool is_ip = address.sin6_family == AF_INET || address.sin6_family == AF_INET6;
    return is_ip ? ntohs(address.sin6_port) : 0;
}

/* This guards nothing, so the call may continue whatever has changed meanwhile. */
static void on_listen(void *context, const struct trap *trap)
{
    (void)context;
    uint16_t port = port_of(trap);
    trap_continue(trap);
    if (port == 0 || (port >= FIRST_EPHEMERAL && port <= LAST_EPHEMERAL))
        return;
    cleanup_buf struct buf report = BUF_INIT(sizeof port);
    buf_put_u16(&report, port);
    struct error err;
    if (channel_send(supervisor_fd, LISTENERS_PORT, &report) < 0) {
        error_set(&err, errno, "cannot reach the supervisor");
        trap_abort(trap->loop, &err);
    }
}

void listeners_start(const struct service_start *start)
{
    supervisor_fd = service_take(start, LISTENERS_CHANNEL);
    if (supervisor_fd >= 0)
        trap_on(start->loop, SYS_listen, on_listen, NULL);
}
