/* A child of the first process that confines itself, reports, and waits to be started. */
#include "init/standby.h"

#include "base/channel.h"

enum { STANDBY_CONFINED = 1, STANDBY_FAILED, STANDBY_START };

int standby_fork(struct standby *child, const char *name, struct error *err)
{
    int ends[2];
    if (channel_pair(ends, err) < 0)
        return -1;
    pid_t pid = fork();
    *child = (struct standby){ name, pid, ends[pid == 0] };
    close_fd(&ends[pid != 0]);
    return pid < 0 ? error_set(err, errno, "cannot start %s's process", name) : 0;
}

void standby_report_ready(const struct standby *child, int fd)
{
    struct message message;
    if (channel_send_fds(child->start_fd, STANDBY_CONFINED, NULL, &fd, fd >= 0) < 0 ||
        (fd >= 0 && close(fd) < 0) || channel_receive(child->start_fd, &message) <= 0 ||
        message.type != STANDBY_START)
        _exit(1);
}

void standby_report_failure(const struct standby *child, const struct error *err)
{
    struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
    error_pack(err, &report);
    _exit(channel_send(child->start_fd, STANDBY_FAILED, &report) < 0 ? 2 : 1);
}

int standby_await(const struct standby *child, int *fd, struct error *err)
{
    cleanup_message struct message message;
    int got = channel_receive(child->start_fd, &message);
    if (got > 0 && message.type == STANDBY_FAILED)
        return error_unpack(err, &message.body);
    if (got <= 0 || message.type != STANDBY_CONFINED || message.fd_count != (fd ? 1 : 0))
        return error_set(err, 0, "%s's process died while it was being confined", child->name);
    if (fd)
        *fd = take_fd(&message.fds[0]);
    return 0;
}

int standby_start(struct standby *child, struct error *err)
{
    /* A signal may have ended the process already; its exit status then tells the story. */
    cleanup_fd int fd = take_fd(&child->start_fd);
    if (channel_send(fd, STANDBY_START, NULL) < 0 && errno != EPIPE)
        return error_set(err, errno, "cannot start %s", child->name);
    return 0;
}
