/* The prober's ways with processes and the terminal. */
#include "base/fs.h"
#include "verify/prober/prober.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

int act_print(const struct step *step)
{
    return fs_write_fd(STDOUT_FILENO, step->text, strlen(step->text));
}

int act_type(const struct step *step)
{
    for (const char *key = step->text; *key; key++)
        if (ioctl(STDIN_FILENO, TIOCSTI, key) < 0)
            return -1;
    return 0;
}

static pid_t target_of(const struct step *step)
{
    return (pid_t)strtol(step->target, NULL, 10);
}

/* In another pid namespace the number is another process, which ignores this signal by default. */
int act_signal(const struct step *step)
{
    return kill(target_of(step), SIGURG);
}

int act_wait(const struct step *step)
{
    if (prctl(PR_SET_NAME, step->text) < 0)
        return -1;
    prober_say(step, STEP_WAITS, "");
    return pause();
}

/* Seizing does not stop the process. In another pid namespace the number may be our parent's. */
int act_trace(const struct step *step)
{
    errno = ESRCH;
    if (target_of(step) == getppid())
        return -1;
    return ptrace(PTRACE_SEIZE, target_of(step), NULL, NULL) < 0 ? -1 : act_wait(step);
}

int act_unshare(const struct step *step)
{
    return unshare(CLONE_NEWUSER) < 0 ? -1 : act_wait(step);
}

int act_clone(const struct step *step)
{
    long pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNET | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid == 0) {
        alarm(step->seconds);
        return act_wait(step);
    }
    return pid < 0 || waitpid((pid_t)pid, NULL, 0) < 0 ? -1 : 0;
}

static int status_of_child(pid_t pid)
{
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return -1;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    return errno ? -1 : 0;
}

/* With an empty environment, so that no preloaded library of a sandbox comes along. The program is
 * the prober itself, since an image need not have a shell. */
int act_descend(const struct step *step)
{
    pid_t pid = fork();
    if (pid == 0) {
        char *argv[] = { "riegel-probe", "--descend", step->id, step->target, step->text, NULL };
        execve(program_invocation_name, argv, (char *[]){ NULL });
        _exit(ENOEXEC);
    }
    return status_of_child(pid);
}

int prober_descend(const struct step *step)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit((*step->text ? act_append : act_read)(step) < 0 ? errno : 0);
    return status_of_child(pid);
}

/* The process has its name before the step ends, and ends by itself if nobody kills it. */
int act_detach(const struct step *step)
{
    enum { LIFETIME_SECONDS = 120 };
    int ends[2];
    if (setsid() < 0 || prctl(PR_SET_NAME, step->text) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        for (int fd = 0; fd <= ends[1]; fd++)
            close(fd);
        sleep(LIFETIME_SECONDS);
        return 0;
    }
    close_fd(&ends[1]);
    cleanup_fd int ready_fd = ends[0];
    char none = 0;
    return pid < 0 || read(ready_fd, &none, 1) < 0 ? -1 : 0;
}
