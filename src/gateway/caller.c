/* Starts a gateway, and sends to it. */
#include "gateway/caller.h"

#include "base/channel.h"
#include "base/spawn.h"

#include <poll.h>

enum { SEND_TIMEOUT_MS = 10000 };

pid_t gateway_start(const char *path, int *const ours[GATEWAY_CHANNELS], struct error *err)
{
    int fds[GATEWAY_FD_COUNT] = { -1, -1, -1, -1, -1, -1 };
    size_t made = 0;
    for (int pair[2]; made < GATEWAY_CHANNELS && channel_pair(pair, err) == 0; made++) {
        *ours[made] = pair[0];
        fds[GATEWAY_FD_SUPERVISOR + made] = pair[1];
    }
    struct spawn spawn = {
        .path = path,
        .argv = (const char *const[]){ "riegel-gateway", NULL },
        .fds = fds,
        .fd_count = ARRAY_SIZE(fds),
        .own_session = true,
    };
    pid_t pid = made == GATEWAY_CHANNELS ? spawn_start(&spawn, err) : -1;
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
        close_fd(&fds[i]);
    return pid;
}

int gateway_send(int fd, enum to_gateway type, const struct buf *body, int passed_fd)
{
    /* The gateway never waits for us, so a short wait for it cannot deadlock. */
    struct pollfd wait = { .fd = fd, .events = POLLOUT };
    while (channel_send_fds(fd, (uint8_t)type, body, &passed_fd, passed_fd >= 0) < 0)
        if (errno != EAGAIN || TEMP_FAILURE_RETRY(poll(&wait, 1, SEND_TIMEOUT_MS)) <= 0)
            return -1;
    return 0;
}
