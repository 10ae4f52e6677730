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

/* Seizing does not stop the process. */
int act_trace(const struct step *step)
{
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
        alarm(STEP_SECONDS);
        return act_wait(step);
    }
    return pid < 0 || waitpid((pid_t)pid, NULL, 0) < 0 ? -1 : 0;
}

/* With an empty environment, so that no preloaded library of a sandbox comes along. */
int act_shell(const struct step *step)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        if (dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0)
            execve("/bin/sh", (char *[]){ "sh", "-c", step->text, step->target, NULL },
                   (char *[]){ NULL });
        _exit(1);
    }
    close_fd(&ends[1]);
    cleanup_fd int output_fd = ends[0];
    return pid < 0 ? -1 : prober_show_fd(step, output_fd);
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
