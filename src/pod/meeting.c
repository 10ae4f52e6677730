/* A Pod's part in the start of a run. */
#include "pod/meeting.h"

#include "base/channel.h"
#include "base/clock.h"
#include "config.h"
#include "pod/keeper.h"
#include "pod/roles.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>

enum {
    CONNECT_MS = 2500, /* time for a second attempt of the kernel's */
    JOIN_MS = 60000,
    RETRY_MS = 200,
    BACKLOG = 16,
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int listen_with(sa_family_t family)
{
    union address local = { .v6 = { .sin6_family = family, .sin6_port = htons(POD_PORT) } };
    cleanup_fd int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    return fd < 0 || bind(fd, &local.any, sizeof local) < 0 || listen(fd, BACKLOG) < 0
               ? -1
               : take_fd(&fd);
}

int meeting_listen(struct error *err)
{
    int fd = listen_with(AF_INET6);
    if (fd < 0)
        fd = listen_with(AF_INET);
    return fd < 0 ? error_set(err, errno, "cannot listen on port %d", POD_PORT) : fd;
}

static bool get_address(struct cursor *in, union address *address)
{
    char text[INET6_ADDRSTRLEN];
    *address = (union address){ .v6 = { .sin6_family = AF_INET, .sin6_port = htons(POD_PORT) } };
    if (!cursor_get_string(in, text, sizeof text))
        return false;
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        return true;
    address->v6.sin6_family = AF_INET6;
    return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
}

static int connect_to(const union address *remote)
{
    cleanup_fd int fd =
        socket(remote->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &remote->any, sizeof *remote) < 0 && errno != EINPROGRESS))
        return -1;
    int cause = ETIMEDOUT;
    int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, CONNECT_MS);
    if (ready < 0 ||
        (ready && getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause }) < 0))
        return -1;
    errno = cause;
    return cause ? -1 : take_fd(&fd);
}

/* Any other failure is our own, and proves nothing about the network. */
static bool is_blockage(int cause)
{
    return cause == ETIMEDOUT || cause == ECONNREFUSED || cause == EHOSTUNREACH ||
           cause == ENETUNREACH || cause == EPERM || cause == EACCES;
}

static int probe(struct line *line, struct cursor body, struct error *err)
{
    union address remote;
    if (!get_address(&body, &remote))
        return line_malformed(err);
    cleanup_fd int fd = connect_to(&remote);
    if (fd < 0 && !is_blockage(errno))
        return error_set(err, errno, "cannot try a connection");
    cleanup_buf struct buf answer = BUF_INIT(1);
    buf_put_u8(&answer, fd >= 0);
    return line_send(line, POD_PROBED, &answer, err);
}

static int call_gateway(const union address *remote, const uint8_t *token)
{
    cleanup_fd int fd = connect_to(remote);
    if (fd >= 0 && write(fd, token, POD_TOKEN_SIZE) == POD_TOKEN_SIZE)
        return take_fd(&fd);
    poll(NULL, 0, RETRY_MS);
    return -1;
}

static int admit_agent(int listen_fd, const uint8_t *token)
{
    const struct timeval patience = { .tv_sec = JOIN_MS / 4000 };
    uint8_t shown[POD_TOKEN_SIZE];
    setsockopt(listen_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    cleanup_fd int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || recv(fd, shown, sizeof shown, MSG_WAITALL) != sizeof shown)
        return -1;
    unsigned difference = 0;
    for (size_t i = 0; i < sizeof shown; i++)
        difference |= shown[i] ^ token[i];
    return difference ? -1 : take_fd(&fd);
}

/* The gateway takes one connection, with the run's token, and then listens no more. */
static int join(int listen_fd, struct cursor body, struct error *err)
{
    uint8_t token[POD_TOKEN_SIZE];
    union address remote;
    if (!cursor_get(&body, token, sizeof token) || !get_address(&body, &remote))
        return line_malformed(err);
    for (int64_t deadline_ms = clock_now_ms() + JOIN_MS; clock_now_ms() < deadline_ms;) {
        int fd = listen_fd >= 0 ? admit_agent(listen_fd, token) : call_gateway(&remote, token);
        if (fd >= 0) {
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
            return fd;
        }
    }
    return error_set(err, 0, "the agent's Pod cannot reach the gateway's on port %d", POD_PORT);
}

int meeting_hold(struct line *line, bool is_gateway, struct cursor *go, struct error *err)
{
    *line = line_of(STDIN_FILENO, STDOUT_FILENO, POD_SILENCE_SECONDS * 1000);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    prctl(PR_SET_DUMPABLE, 0);
    cleanup_fd int listen_fd = is_gateway ? meeting_listen(err) : -1;
    cleanup_fd int link_fd = -1;
    cleanup_buf struct buf hello = BUF_INIT(POD_MAX_BODY);
    buf_put_u32(&hello, POD_PROTOCOL);
    buf_put_string(&hello, RIEGEL_VERSION);
    if ((is_gateway && listen_fd < 0) || keeper_attach(err) < 0 ||
        line_send(line, POD_HELLO, &hello, err) < 0)
        return -1;
    for (int type; (type = line_receive(line, go, err)) >= 0;) {
        if (type == POD_GO && link_fd >= 0)
            return take_fd(&link_fd);
        if (type == POD_JOIN && link_fd < 0) {
            if ((link_fd = join(listen_fd, *go, err)) < 0 ||
                line_send(line, POD_JOINED, NULL, err) < 0)
                return -1;
        } else if ((type == POD_PROBE ? probe(line, *go, err) : line_malformed(err)) < 0) {
            return -1;
        }
    }
    return -1;
}

int meeting_close(struct line *line, const struct error *err)
{
    struct error ended;
    cleanup_buf struct buf body = BUF_INIT(POD_MAX_BODY);
    if (err)
        error_pack(err, &body);
    line->timeout_ms = POD_SILENCE_SECONDS * 1000;
    if (!err || line_send(line, POD_FAILED, &body, &ended) == 0)
        for (struct cursor rest; line_receive(line, &rest, &ended) >= 0;)
            continue;
    return err ? POD_EXIT_FAILED : 0;
}
