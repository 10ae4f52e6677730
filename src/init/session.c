/* The first process as the command's parent and session leader: terminal, signals and exit. */
#include "init/session.h"

#include "base/channel.h"
#include "base/signals.h"
#include "cell/control.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static int open_terminal(struct session *session, unsigned replaced)
{
    cleanup_fd int master_fd = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master_fd < 0 || ioctl(master_fd, TIOCSPTLCK, &(int){ 0 }) < 0)
        return -1;
    session->terminal_fd = ioctl(master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (session->terminal_fd < 0 || ioctl(session->terminal_fd, TIOCSCTTY, 0) < 0)
        return -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if ((replaced & 1U << fd) && dup2(session->terminal_fd, fd) < 0)
            return -1;
    return channel_send_fds(CONTROL_FD, CONTROL_TERMINAL, NULL, &master_fd, 1);
}

int session_open(struct session *session, const struct cell_plan *plan, struct error *err)
{
    /* Blocked, a signal from the cell does nothing, and none interrupts a served call. */
    sigset_t signals;
    sigfillset(&signals);
    if (sigprocmask(SIG_SETMASK, &signals, NULL) < 0)
        return error_set(err, errno, "cannot shield the cell's first process from signals");
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    session->terminal_fd = -1;
    session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (session->signal_fd < 0)
        return error_set(err, errno, "cannot watch the cell's processes");
    if (plan->terminal_fds && open_terminal(session, plan->terminal_fds) < 0)
        return error_set(err, errno, "cannot give the cell a terminal");
    return 0;
}

static int on_child(void *context, struct error *err)
{
    struct session *session = context;
    struct signalfd_siginfo info;
    if (read(session->signal_fd, &info, sizeof info) < 0 && errno != EAGAIN)
        return error_set(err, errno, "cannot watch the cell's processes");
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid != session->command.pid)
            continue;
        if (!WIFSTOPPED(status)) {
            session->status = status;
            trap_stop(session->loop);
            return 0;
        }
        cleanup_buf struct buf report = BUF_INIT(1);
        buf_put_u8(&report, (uint8_t)WSTOPSIG(status));
        if (channel_send(CONTROL_FD, CONTROL_STOPPED, &report) < 0)
            return error_set(err, errno, "cannot reach the supervisor");
    }
    return 0;
}

static int on_go(void *context, struct message *message, struct error *err)
{
    (void)message;
    struct session *session = context;
    if (session->engine.pid && standby_start(&session->engine, err) < 0)
        return -1;
    return standby_start(&session->command, err);
}

static int on_signal(void *context, struct message *message, struct error *err)
{
    const struct session *session = context;
    uint8_t number;
    uint8_t to_group;
    if (!cursor_get_u8(&message->body, &number) || !cursor_get_u8(&message->body, &to_group))
        return error_set(err, 0, "malformed signal");
    signals_send_to_job(session->command.pid, session->terminal_fd, number, to_group);
    return 0;
}

static void hand_over_terminal(const struct session *session)
{
    if (session->terminal_fd >= 0 && tcgetpgrp(session->terminal_fd) == getpgrp())
        tcsetpgrp(session->terminal_fd, session->command.pid);
}

static int on_foreground(void *context, struct message *message, struct error *err)
{
    (void)message, (void)err;
    hand_over_terminal(context);
    return 0;
}

static int on_supervisor(void *context, struct error *err)
{
    static const struct message_rule rules[] = {
        [CONTROL_GO] = { .handle = on_go },
        [CONTROL_SIGNAL] = { .max_length = 2, .handle = on_signal },
        [CONTROL_FOREGROUND] = { .handle = on_foreground },
    };
    int result = channel_dispatch(CONTROL_FD, rules, ARRAY_SIZE(rules), context, err);
    if (result == 0)
        return error_set(err, 0, "the supervisor has died");
    return result < 0 ? -1 : 0;
}

int session_serve(struct session *session, const struct cell_plan *plan, struct error *err)
{
    if (!plan->start_in_background)
        hand_over_terminal(session);
    /* Whoever is at the other end of a pipe must notice when the command closes it. */
    cleanup_fd int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null_fd < 0 || dup2(null_fd, STDIN_FILENO) < 0 || dup2(null_fd, STDOUT_FILENO) < 0)
        return error_set(err, errno, "cannot let go of the command's streams");

    trap_watch(session->loop, CONTROL_FD, on_supervisor, session);
    trap_watch(session->loop, session->signal_fd, on_child, session);
    if (trap_run(session->loop, err) < 0)
        return -1;
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    return 0;
}
