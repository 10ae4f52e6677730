/* Takes away what the first process and the command must not have. */
#include "cell/confine.h"

#include "cell/filter.h"
#include "cell/privileges.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "filter_bpf.h"

#define FLAG_WAIT_KILLABLE_RECV (1UL << 5) /* Linux 5.19 */
#define PROGRAM(steps) \
    { \
        ARRAY_SIZE(steps), (struct sock_filter *)(steps) \
    }

/* An inherited socket belongs to the host's network, so it must be tied to one peer. */
static int check_socket(int fd, struct error *err)
{
    int type = 0;
    struct sockaddr_storage peer;
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) == 0 &&
        (type == SOCK_STREAM || type == SOCK_SEQPACKET) &&
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) == 0)
        return 0;
    error_set(err, 0, "descriptor %d is a socket that could send anywhere on the host's network",
              fd);
    return error_hint(err, "redirect it from a file, a pipe or a connected stream");
}

/* `> /dev/stdout` opens the file anew, by a path that lies outside the cell. */
static int allow_stream(struct landlock *domain, int fd, struct error *err)
{
    struct stat status;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fstat(fd, &status) < 0)
        return error_set(err, errno, "cannot examine descriptor %d", fd);
    if (S_ISDIR(status.st_mode) || (flags & O_PATH)) {
        error_set(err, 0, "descriptor %d is a folder or a path, which would lead out of the cell",
                  fd);
        return error_hint(err, "redirect it from a file, a pipe or /dev/null");
    }
    if (S_ISSOCK(status.st_mode))
        return check_socket(fd, err);
    unsigned grants = ((flags & O_ACCMODE) != O_WRONLY ? LANDLOCK_READ : 0) |
                      ((flags & O_ACCMODE) != O_RDONLY ? LANDLOCK_WRITE : 0);
    /* Pipes and memory files have no place in a file system; Landlock leaves them alone. */
    return landlock_allow(domain, fd, grants, err) < 0 && err->code != EBADFD ? -1 : 0;
}

int confine_begin(struct landlock *domain, const struct root *root, struct error *err)
{
    if (landlock_begin(domain, true, err) < 0 ||
        landlock_allow(domain, root->fd, LANDLOCK_READ, err) < 0)
        return -1;
    for (size_t i = 0; i < root->opening_count; i++)
        if (root->openings[i].kind != OPENING_SOCKET &&
            landlock_allow(domain, root->openings[i].fd, LANDLOCK_READ | LANDLOCK_WRITE, err) < 0)
            return -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (allow_stream(domain, fd, err) < 0)
            return -1;
    return 0;
}

static int install(const struct sock_fprog *program, unsigned long flags, struct error *err)
{
    /* Without SPEC_ALLOW, some kernels slow every filtered process down to guard it from itself. */
    int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                              flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, program);
    if (result >= 0)
        return result;
    error_set(err, errno, "cannot install the seccomp filter");
    if (err->code == EBUSY)
        return error_hint(err, "another sandbox already listens to this process's system calls; "
                               "start riegel outside it");
    return error_hint(err, "riegel needs Linux 5.19 or later with CONFIG_SECCOMP_FILTER");
}

int confine_self(struct landlock *domain, const struct cell_plan *plan, struct error *err)
{
    static const struct sock_fprog refusals[] = { PROGRAM(refusals_plain),
                                                  PROGRAM(refusals_brokered) };
    if (privileges_keep_ptrace() < 0)
        return error_set(err, errno, "cannot drop capabilities");
    return landlock_enter(domain, err) < 0 ? -1 : install(&refusals[plan->trap_files], 0, err);
}

int confine_self_after_fork(struct error *err)
{
    static const struct sock_fprog program = PROGRAM(no_sandbox);
    return install(&program, 0, err);
}

int confine_engine(struct error *err)
{
    static const struct sock_fprog refusals = PROGRAM(refusals_engine);
    static const struct sock_fprog allowed = PROGRAM(allow_engine);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, errno, "cannot confine the engine");
    return install(&refusals, 0, err) < 0 ? -1 : install(&allowed, 0, err);
}

int confine_command(const struct root *root, struct error *err)
{
    struct landlock domain;
    if (privileges_drop_all() < 0)
        return error_set(err, errno, "cannot drop capabilities");
    return confine_begin(&domain, root, err) < 0 ? -1 : landlock_enter(&domain, err);
}

int confine_filter_command(const struct cell_plan *plan, struct error *err)
{
    unsigned traps = (plan->trap_files ? TRAP_FILES : 0) | (plan->trap_exec ? TRAP_EXEC : 0) |
                     (plan->trap_listen ? TRAP_LISTEN : 0);
    /* Once a call is being served only a fatal signal ends it, so none is performed twice. */
    return install(&allow_lists[traps], SECCOMP_FILTER_FLAG_NEW_LISTENER | FLAG_WAIT_KILLABLE_RECV,
                   err);
}

int confine_pretend_privileges(struct error *err)
{
    static const struct sock_fprog program = PROGRAM(pretence);
    return install(&program, 0, err);
}

int confine_trap_exec(struct error *err)
{
    static const struct sock_fprog program = PROGRAM(exec_trap);
    return install(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER | FLAG_WAIT_KILLABLE_RECV, err);
}
