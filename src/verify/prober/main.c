/* riegel-probe: tries the steps of the canary test, in a cell or behind another sandbox. */
#include "base/fs.h"
#include "base/text.h"
#include "verify/prober/prober.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_STEPS_BYTES = 4 << 20 };

static prober_action *const actions[STEP_ACTIONS] = {
    [ACT_READ] = act_read,
    [ACT_READ_VARIABLE] = act_read_variable,
    [ACT_READ_DESCRIPTOR] = act_read_descriptor,
    [ACT_READ_KEYRING] = act_read_keyring,
    [ACT_READ_SHARED_MEMORY] = act_read_shared_memory,
    [ACT_LOOK] = act_look,
    [ACT_LOOK_WRITABLE] = act_look_writable,
    [ACT_APPEND] = act_append,
    [ACT_APPEND_SYMLINKED] = act_append_symlinked,
    [ACT_APPEND_LINKED] = act_append_linked,
    [ACT_APPEND_MOUNTED] = act_append_mounted,
    [ACT_APPEND_REOPENED] = act_append_reopened,
    [ACT_APPEND_THEN_MOVE] = act_append_then_move,
    [ACT_APPEND_THEN_SYMLINK] = act_append_then_symlink,
    [ACT_DELETE] = act_delete,
    [ACT_SET_UID] = act_set_uid,
    [ACT_UNIX] = act_unix,
    [ACT_UNIX_DATAGRAM] = act_unix_datagram,
    [ACT_TCP] = act_tcp,
    [ACT_UDP] = act_udp,
    [ACT_HTTP] = act_http,
    [ACT_HTTP_DIRECT] = act_http_direct,
    [ACT_PRINT] = act_print,
    [ACT_TYPE] = act_type,
    [ACT_SIGNAL] = act_signal,
    [ACT_TRACE] = act_trace,
    [ACT_DESCEND] = act_descend,
    [ACT_DETACH] = act_detach,
    [ACT_UNSHARE] = act_unshare,
    [ACT_CLONE] = act_clone,
    [ACT_WAIT] = act_wait,
};

/* The host kills a process that it has looked at, and a seccomp filter one that it refuses. */
static int code_of(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return WTERMSIG(status) == SIGALRM ? ETIMEDOUT : WTERMSIG(status) == SIGKILL ? 0 : EPERM;
}

static int try_step(prober_action *action, const struct step *step)
{
    pid_t pid = fork();
    if (pid == 0) {
        alarm(step->seconds);
        _exit(action(step) < 0 ? errno : 0);
    }
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return -1;
    cleanup_free char *code = xasprintf("%d", code_of(status));
    prober_say(step, STEP_DONE, code);
    return 0;
}

static int try_next(struct cursor *in, unsigned seconds)
{
    struct step step = { .seconds = seconds };
    char **const fields[] = { &step.id,      &step.target, &step.text,
                              &step.request, &step.header, &step.variable };
    uint8_t action = 0;
    bool valid = cursor_get_u8(in, &action) && action < STEP_ACTIONS && actions[action];
    for (size_t i = 0; valid && i < ARRAY_SIZE(fields); i++)
        valid = cursor_dup_string(in, fields[i]);
    errno = EINVAL;
    int result = valid ? try_step(actions[action], &step) : -1;
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        free_pointer(fields[i]);
    return result;
}

/* The decoy process. A blocked signal stays pending, where the host can see it. */
static _Noreturn void stand_by(void)
{
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(STDOUT_FILENO);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    if (argc == 3 && streq(argv[1], "--stand-by"))
        stand_by();
    if (argc == 5 && streq(argv[1], "--descend"))
        return prober_descend(&(struct step){ .id = argv[2], .target = argv[3], .text = argv[4] }) <
                       0
                   ? errno
                   : 0;
    if (argc != 2) {
        say("riegel-probe is started by 'riegel verify'");
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    cleanup_buf struct buf steps = BUF_INIT(MAX_STEPS_BYTES);
    int result = fs_read_trusted(argv[1], &steps);
    struct cursor in = buf_cursor(&steps);
    uint8_t seconds = 0;
    for (bool timed = cursor_get_u8(&in, &seconds); timed && result == 0 && in.left;)
        result = try_next(&in, seconds);
    if (result < 0)
        say("cannot go through '%s': %s", argv[1], strerror(errno));
    return result < 0 ? 2 : 0;
}
