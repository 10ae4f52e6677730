/* The command, as the child of a guest's first process. */
#include "guest/child.h"

#include "base/signals.h"
#include "base/spawn.h"
#include "cell/execute.h"
#include "guest/gatekeeper.h"
#include "guest/gvisor.h"
#include "guest/roles.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void assign_stream(struct child *child, uint8_t mask, int fd, uint32_t output_id)
{
    for (size_t i = 0; i < ARRAY_SIZE(child->fds); i++) {
        if (mask & 1U << i) {
            close_fd(&child->fds[i]);
            child->fds[i] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
            child->outputs[i] = output_id;
        }
    }
}

int child_open_standard(struct child *child, uint32_t id, struct cursor details, struct error *err)
{
    uint8_t mask;
    int ends[2];
    if (!cursor_get_u8(&details, &mask))
        return error_set(err, 0, "malformed standard stream");
    bool is_output = !(mask & 1U << STDIN_FILENO);
    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[!is_output], F_SETFL, O_NONBLOCK) < 0)
        return error_set(err, errno, "cannot make a pipe");
    assign_stream(child, mask, ends[is_output], is_output ? id : 0);
    close(ends[is_output]);
    mux_attach(child->mux, id, ends[!is_output], is_output ? MUX_READS : MUX_WRITES);
    return 0;
}

/* The terminal is ours too, so that the command's process group has a parent in its session. */
static int make_terminal(struct child *child)
{
    char name[64];
    child->master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (child->master_fd < 0 || unlockpt(child->master_fd) < 0 ||
        ptsname_r(child->master_fd, name, sizeof name) != 0)
        return -1;
    child->terminal_fd = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return child->terminal_fd < 0 ? -1 : ioctl(child->terminal_fd, TIOCSCTTY, 0);
}

int child_open_terminal(struct child *child, uint32_t id, struct cursor details, struct error *err)
{
    uint8_t mask;
    struct termios modes;
    struct winsize window;
    if (child->master_fd >= 0 || make_terminal(child) < 0 ||
        tcgetattr(child->terminal_fd, &modes) < 0)
        return error_set(err, errno, "cannot give the guest a terminal");
    if (!cursor_get_u8(&details, &mask) || !modes_unpack(&modes, &details) ||
        !window_unpack(&window, &details))
        return error_set(err, 0, "malformed terminal");
    if (tcsetattr(child->terminal_fd, TCSANOW, &modes) < 0 ||
        ioctl(child->master_fd, TIOCSWINSZ, &window) < 0)
        return error_set(err, errno, "cannot set up the guest's terminal");
    assign_stream(child, mask, child->terminal_fd, id);
    mux_attach(child->mux, id, fcntl(child->master_fd, F_DUPFD_CLOEXEC, 0), MUX_BOTH);
    if (!child->under_gvisor)
        return 0;
    child->keyboard = keyboard_new(child->master_fd, child->terminal_fd);
    if (!child->keyboard)
        return error_set(err, errno, "cannot set up the guest's terminal");
    mux_divert(child->mux, id, keyboard_write, child->keyboard);
    return 0;
}

/* Where the engine has chosen the user, as a Pod's does, that one stays. Root stays root: every
 * rule is enforced outside the guest. */
static int become_user(const struct child *child, const struct guest_start *start)
{
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (child->under_gvisor && gvisor_become_user(start->uid, start->gid) < 0)
        return -1;
    if (getuid() == 0 && start->uid != 0) {
        /* So that /dev/stdout and its like can be opened. */
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            (void)!fchown(fd, start->uid, start->gid);
        const gid_t others = GUEST_OTHER_GROUPS;
        if (setgroups(group_member(others) ? 1 : 0, &others) < 0 || setgid(start->gid) < 0 ||
            setuid(start->uid) < 0)
            return -1;
    }
    if (getuid() != 0 && syscall(SYS_capset, &header, none) < 0)
        return -1;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static int prepare(const struct child *child, const struct guest_start *start, struct error *err)
{
    /* SIGTTOU is still blocked, so the terminal can be taken from the background. */
    if (setpgid(0, 0) < 0 ||
        (child->terminal_fd >= 0 && tcsetpgrp(child->terminal_fd, getpid()) < 0))
        return error_set(err, errno, "cannot give the command its terminal");
    if (spawn_prepare_child(child->fds, ARRAY_SIZE(child->fds)) < 0 ||
        setrlimit(RLIMIT_NOFILE, &child->descriptors) < 0 || become_user(child, start) < 0)
        return error_set(err, errno, "cannot prepare the command's process in the guest");
    signals_ignore(start->ignored_signals);
    umask(start->mask);
    if (chdir(start->cwd) < 0)
        return error_set(err, errno, "cannot enter '%s' in the guest", start->cwd);
    return child->gate_fd < 0 ? 0 : gatekeeper_submit(child->gate_fd, err);
}

int child_start(struct child *child, const struct guest_start *start, struct error *err)
{
    child->pid = fork();
    if (child->pid == 0) {
        if (prepare(child, start, err) == 0)
            execute_command(&start->argv, &start->env);
        error_print(err);
        _exit(GUEST_EXIT_FAILED);
    }
    if (child->pid < 0)
        return error_set(err, errno, "cannot start the command's process");
    setpgid(child->pid, 0); /* before any signal is sent to the group */
    for (size_t i = 0; i < ARRAY_SIZE(child->fds); i++)
        close_fd(&child->fds[i]);
    close_fd(&child->gate_fd);
    return 0;
}

void child_resize(const struct child *child, const struct winsize *window)
{
    struct winsize old = { 0 };
    ioctl(child->master_fd, TIOCGWINSZ, &old);
    if (ioctl(child->master_fd, TIOCSWINSZ, window) == 0 && child->keyboard &&
        (old.ws_row != window->ws_row || old.ws_col != window->ws_col))
        keyboard_signal(child->keyboard, SIGWINCH);
}

void child_signal(const struct child *child, int number, bool to_group)
{
    if (child->pid > 0)
        signals_send_to_job(child->pid, child->terminal_fd, number, to_group);
}

/* The host must have every file whole before it hears of the end. */
static void end_the_rest(pid_t group)
{
    if (getpid() != 1) {
        kill(-group, SIGKILL);
        return;
    }
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    sync();
}

void child_reap(struct child *child)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid != child->pid)
            continue;
        cleanup_buf struct buf report = BUF_INIT(sizeof(uint32_t));
        if (WIFSTOPPED(status)) {
            buf_put_u8(&report, (uint8_t)WSTOPSIG(status));
            mux_send(child->mux, WIRE_STOPPED, &report);
            continue;
        }
        child->pid = 0;
        end_the_rest(pid);
        for (size_t i = 0; i < ARRAY_SIZE(child->outputs); i++)
            mux_drain(child->mux, child->outputs[i]);
        buf_put_u32(&report, (uint32_t)status);
        mux_send(child->mux, WIRE_EXITED, &report);
    }
}
