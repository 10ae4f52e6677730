/* The last steps of a new process that is to be a cell's first. */
#include "cell/first.h"

#include "base/channel.h"
#include "base/spawn.h"
#include "cell/control.h"
#include "cell/privileges.h"

#include <signal.h>
#include <sys/prctl.h>

_Noreturn void first_give_up(int control_fd, const struct error *err)
{
    struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
    error_pack(err, &report);
    _exit(channel_send(control_fd, CONTROL_FAILED, &report) < 0 ? 2 : 1);
}

/* A copy of the supervisor would show its environment, keys and all. If the parent died before the
 * death signal was set, the new program finds its channel closed. */
_Noreturn void first_execute(const char *program, const int fds[4])
{
    struct error err;
    if (privileges_keep_across_exec() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 ||
        spawn_prepare_child(fds, CONTROL_FD + 1) < 0) {
        error_format(&err, errno, "cannot prepare the cell's first process");
        first_give_up(fds[CONTROL_FD], &err);
    }
    execve(program, (char *[]){ "riegel-cell", NULL }, (char *[]){ NULL });
    error_format(&err, errno, "cannot start '%s'", program);
    error_format_hint(&err, "install riegel again");
    first_give_up(CONTROL_FD, &err);
}
