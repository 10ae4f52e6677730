/* The process that becomes the command. */
#include "init/command.h"

#include "base/channel.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "cell/confine.h"
#include "cell/execute.h"
#include "cell/probe.h"

#include <sys/stat.h>

enum { CHILD_CONFINED = 1, CHILD_FAILED, CHILD_START };
enum { MAX_INHERITED = 8 };

struct inherited {
    int fds[MAX_INHERITED];
    size_t count;
};

/* Returns the listener. */
static int confine(const struct cell_plan *plan, const struct root *root, struct error *err)
{
    static const int streams[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
    if (setpgid(0, 0) < 0 || spawn_prepare_child(streams, ARRAY_SIZE(streams)) < 0)
        return error_set(err, errno, "cannot prepare the command's process");
    signals_ignore(plan->ignored_signals);
    if (confine_command(root, err) < 0 || probe_walls(plan, err) < 0)
        return -1;
    if (chdir(plan->cwd) < 0) {
        error_set(err, errno, "cannot enter '%s' in the cell", plan->cwd);
        return error_hint(err, "start from a folder that the policy does not hide");
    }
    cleanup_fd int listener_fd = confine_filter_command(plan, err);
    return listener_fd < 0 || probe_filter(err) < 0 ? -1 : take_fd(&listener_fd);
}

static _Noreturn void execute(const struct cell_plan *plan, const struct inherited *inherited)
{
    if (!plan->relay.count)
        execute_command(&plan->argv, &plan->env);
    struct strv words = { 0 };
    for (size_t i = 0; i < plan->relay.count; i++)
        strv_add(&words, plan->relay.items[i]);
    for (size_t i = 0; i < plan->argv.count; i++)
        strv_add(&words, plan->argv.items[i]);
    if (spawn_prepare_child(inherited->fds, inherited->count) < 0)
        _exit(1);
    signals_ignore(plan->ignored_signals);
    execute_command(&words, &plan->env);
}

/* Until the exec this process still holds the first process's descriptors. It is not dumpable,
 * and nothing hostile runs yet. */
static _Noreturn void become_command(const struct cell_plan *plan, const struct root *root,
                                     const struct inherited *inherited, int parent_fd)
{
    struct error err;
    int listener_fd = confine(plan, root, &err);
    if (listener_fd < 0) {
        struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
        error_pack(&err, &report);
        _exit(channel_send(parent_fd, CHILD_FAILED, &report) < 0 ? 2 : 1);
    }
    struct message message;
    if (channel_send_fds(parent_fd, CHILD_CONFINED, NULL, &listener_fd, 1) < 0 ||
        close(listener_fd) < 0 || channel_receive(parent_fd, &message) <= 0 ||
        message.type != CHILD_START)
        _exit(1);
    execute(plan, inherited);
}

int command_prepare(struct command_process *process, struct cell_plan *plan,
                    const struct root *root, mode_t user_mask, struct error *err)
{
    int ends[2];
    if (channel_pair(ends, err) < 0)
        return -1;
    process->start_fd = ends[0];
    struct inherited inherited = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3 };
    for (int fd; inherited.count < MAX_INHERITED &&
                 (fd = cell_plan_take_passed(plan, (int)inherited.count)) >= 0;)
        inherited.fds[inherited.count++] = fd;
    process->pid = fork();
    if (process->pid == 0) {
        umask(user_mask);
        become_command(plan, root, &inherited, ends[1]);
    }
    for (size_t i = STDERR_FILENO + 1; i < inherited.count; i++)
        close_fd(&inherited.fds[i]);
    close_fd(&ends[1]);
    if (process->pid < 0)
        return error_set(err, errno, "cannot start the command's process");

    cleanup_message struct message message;
    int got = channel_receive(process->start_fd, &message);
    if (got > 0 && message.type == CHILD_FAILED)
        return error_unpack(err, &message.body);
    if (got <= 0 || message.type != CHILD_CONFINED || message.fd_count != 1)
        return error_set(err, 0, "the command's process died while it was being confined");
    return take_fd(&message.fds[0]);
}

int command_start(struct command_process *process, struct error *err)
{
    /* A signal may have ended the process already; its exit status then tells the story. */
    cleanup_fd int fd = take_fd(&process->start_fd);
    if (channel_send(fd, CHILD_START, NULL) < 0 && errno != EPIPE)
        return error_set(err, errno, "cannot start the command");
    return 0;
}
