/* Starts QEMU or virtiofsd with less than the cell's command has. */
#include "base/landlock.h"
#include "base/spawn.h"
#include "base/text.h"
#include "vm/engine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

enum { STREAMS = 3, MAX_FDS = STREAMS + 1 + MAX_SHARES };

static int allow(struct landlock *domain, const char *path, unsigned grants, struct error *err)
{
    cleanup_fd int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot open '%s'", path);
    return landlock_allow(domain, fd, grants, err);
}

/* A rule on the root would pass down into /proc, so each shared path gets its own. */
int confined_restrict(const struct vm_settings *settings, unsigned grants, const char *const *files,
                      struct error *err)
{
    struct landlock domain;
    if (landlock_begin(&domain, true, err) < 0)
        return -1;
    for (size_t i = 0; i < settings->shared.count; i++)
        if (allow(&domain, settings->shared.items[i], grants, err) < 0)
            return -1;
    for (; *files; files++)
        if (allow(&domain, *files, LANDLOCK_READ | LANDLOCK_WRITE, err) < 0)
            return -1;
    return landlock_enter(&domain, err);
}

static int become(const struct confined *program, const struct vm_settings *settings,
                  struct error *err)
{
    int fds[MAX_FDS] = { -1, STDOUT_FILENO, STDERR_FILENO };
    memcpy(fds + STREAMS, program->fds, program->fd_count * sizeof *fds);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        spawn_prepare_child(fds, STREAMS + program->fd_count) < 0)
        return error_set(err, errno, "cannot prepare a process for '%s'", program->argv[0]);
    if (program->confine(settings, err) < 0)
        return -1;
    execve(program->argv[0], (char *const *)program->argv, (char *[]){ NULL });
    return error_set(err, errno, "cannot start '%s'", program->argv[0]);
}

pid_t confined_start(const struct confined *program, const struct vm_settings *settings,
                     struct error *err)
{
    pid_t pid = fork();
    if (pid == 0) {
        become(program, settings, err);
        error_print(err);
        _exit(1);
    }
    return pid < 0 ? error_set(err, errno, "cannot start '%s'", program->argv[0]) : pid;
}
