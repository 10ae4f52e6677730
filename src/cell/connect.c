/* Performs every connect() of the cell: what all address families share. */
#include "cell/connect.h"

#include "trap/caller.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/syscall.h>

#define SOCKET_NETNS_COOKIE 71 /* Linux 5.14 */

static uint64_t own_network;

static bool network_of(int fd, uint64_t *cookie)
{
    return getsockopt(fd, SOL_SOCKET, SOCKET_NETNS_COOKIE, cookie,
                      &(socklen_t){ sizeof *cookie }) == 0;
}

static int option_of(int fd, int name)
{
    int value = -1;
    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value }) < 0 ? -1 : value;
}

void attempt_free(void *pointer)
{
    struct attempt *attempt = pointer;
    close_fd(&attempt->fd);
    close_fd(&attempt->path_fd);
    free(attempt);
}

int attempt_try(const struct attempt *attempt)
{
    /* The flag is shared with the caller. If another of its threads clears it just now, the cell
     * stalls itself, which it can do anyway. */
    int flags = attempt->blocking ? fcntl(attempt->fd, F_GETFL) : 0;
    if (flags < 0 || (attempt->blocking && fcntl(attempt->fd, F_SETFL, flags | O_NONBLOCK) < 0))
        return errno;
    const struct sockaddr *address = (const struct sockaddr *)&attempt->address;
    int result = connect(attempt->fd, address, attempt->length) < 0 ? errno : 0;
    /* On loopback the handshake has usually ended by now, and a second call tells how. */
    if (result == EINPROGRESS)
        result = connect(attempt->fd, address, attempt->length) == 0 ? 0
                 : errno == EALREADY                                 ? EINPROGRESS
                                                                     : errno;
    if (attempt->blocking)
        fcntl(attempt->fd, F_SETFL, flags);
    return result;
}

static bool must_wait(const struct attempt *attempt, int result)
{
    return attempt->blocking && (result == EINPROGRESS || result == EALREADY || result == EAGAIN);
}

/* Our duplicate goes first: the caller may close its own at once, and expect the peer to see it. */
static void answer(struct attempt *attempt, int result)
{
    close_fd(&attempt->fd);
    if (result)
        trap_fail(&attempt->trap, result);
    else
        trap_return(&attempt->trap, 0);
}

static bool try_again(void *context, const struct trap *trap)
{
    (void)trap;
    int result = attempt_try(context);
    if (must_wait(context, result))
        return false;
    answer(context, result);
    return true;
}

void attempt_finish(struct attempt *attempt, int result)
{
    if (must_wait(attempt, result)) {
        trap_park(&attempt->trap, try_again, attempt_free, attempt);
    } else {
        answer(attempt, result);
        attempt_free(attempt);
    }
}

/* Returns 0 or an errno value. */
static int gather(struct attempt *attempt, const struct trap *trap)
{
    uint64_t network;
    attempt->fd = caller_get_fd(trap, (int)trap->args[0]);
    if (attempt->fd < 0 || !network_of(attempt->fd, &network))
        return errno;
    /* A socket inherited as a standard stream belongs to the host's network. */
    if (network != own_network)
        return EISCONN;
    attempt->length = (socklen_t)trap->args[2];
    if (attempt->length > sizeof attempt->address)
        return EINVAL;
    if (caller_read(trap, trap->args[1], &attempt->address, attempt->length) < 0)
        return errno;
    attempt->blocking = !(fcntl(attempt->fd, F_GETFL) & O_NONBLOCK);
    return trap_is_waiting(trap) ? 0 : ESRCH;
}

static void on_connect(void *context, const struct trap *trap)
{
    (void)context;
    struct attempt *attempt = xmalloc(sizeof *attempt);
    *attempt = (struct attempt){ .trap = *trap, .fd = -1, .path_fd = -1 };
    int result = gather(attempt, trap);
    if (result)
        attempt_finish(attempt, result);
    else if (attempt->address.ss_family == AF_UNIX)
        connect_unix(attempt);
    else if (option_of(attempt->fd, SO_PROTOCOL) == IPPROTO_TCP)
        connect_inet(attempt);
    else
        attempt_finish(attempt, attempt_try(attempt));
}

int connect_start(const struct service_start *start, const struct root *root,
                  struct loopback *loopback, struct error *err)
{
    if (!network_of(loopback->listener_fd, &own_network))
        return error_set(err, errno, "cannot identify the cell's network namespace");
    trap_on(start->loop, SYS_connect, on_connect, NULL);
    connect_unix_start(start, root);
    return connect_inet_start(start, loopback, err);
}
