/* The process that becomes the command. */
#include "init/command.h"

#include "base/signals.h"
#include "base/spawn.h"
#include "cell/confine.h"
#include "cell/execute.h"
#include "cell/probe.h"

#include <sys/stat.h>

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
static _Noreturn void become_command(const struct standby *process, const struct cell_plan *plan,
                                     const struct root *root, const struct inherited *inherited)
{
    struct error err;
    int listener_fd = confine(plan, root, &err);
    if (listener_fd < 0)
        standby_report_failure(process, &err);
    standby_report_ready(process, listener_fd);
    execute(plan, inherited);
}

int command_prepare(struct standby *process, struct cell_plan *plan, const struct root *root,
                    mode_t user_mask, struct error *err)
{
    struct inherited inherited = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3 };
    for (int fd; inherited.count < MAX_INHERITED &&
                 (fd = cell_plan_take_passed(plan, (int)inherited.count)) >= 0;)
        inherited.fds[inherited.count++] = fd;
    if (standby_fork(process, "the command", err) < 0)
        return -1;
    if (process->pid == 0) {
        umask(user_mask);
        become_command(process, plan, root, &inherited);
    }
    for (size_t i = STDERR_FILENO + 1; i < inherited.count; i++)
        close_fd(&inherited.fds[i]);
    int listener_fd = -1;
    if (confine_self_after_fork(err) < 0)
        return -1;
    return standby_await(process, &listener_fd, err) < 0 ? -1 : listener_fd;
}
