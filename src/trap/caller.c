/* Looks into the thread whose call is waiting. */
#include "trap/caller.h"

#include "base/fs.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { SMALLEST_PAGE = 4096, STATUS_MAX = 64 * 1024 };

static struct iovec remote(uint64_t address, size_t length)
{
    return (struct iovec){ (void *)(uintptr_t)address, length };
}

static int whole(ssize_t moved, size_t length)
{
    if (moved >= 0 && (size_t)moved != length)
        errno = EFAULT;
    return moved >= 0 && (size_t)moved == length ? 0 : -1;
}

int caller_read(const struct trap *trap, uint64_t address, void *out, size_t length)
{
    struct iovec here = { out, length };
    struct iovec there = remote(address, length);
    return whole(process_vm_readv(trap->tid, &here, 1, &there, 1, 0), length);
}

int caller_write(const struct trap *trap, uint64_t address, const void *data, size_t length)
{
    struct iovec here = { (void *)data, length };
    struct iovec there = remote(address, length);
    return whole(process_vm_writev(trap->tid, &here, 1, &there, 1, 0), length);
}

int caller_read_string(const struct trap *trap, uint64_t address, char *out, size_t size)
{
    /* Page by page: the string may end just before memory that is not mapped. */
    for (size_t done = 0; done < size;) {
        size_t step = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        step = step < size - done ? step : size - done;
        if (caller_read(trap, address + done, out + done, step) < 0)
            return -1;
        if (memchr(out + done, '\0', step))
            return 0;
        done += step;
    }
    errno = ENAMETOOLONG;
    return -1;
}

static int read_status(const struct trap *trap, struct buf *status)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", trap->tid);
    return fs_read_trusted(path, status);
}

static bool status_field(const struct buf *status, const char *field, int base, uint64_t *value)
{
    /* The kernel escapes line feeds in the one field that a process chooses, its name. */
    cleanup_free char *label = xasprintf("\n%s:", field);
    const char *found = strstr(buf_text(status), label);
    if (found)
        *value = strtoull(found + strlen(label), NULL, base);
    return found != NULL;
}

int caller_status(const struct trap *trap, const char *field, int base, uint64_t *value)
{
    cleanup_buf struct buf status = BUF_INIT(STATUS_MAX);
    if (read_status(trap, &status) < 0)
        return -1;
    errno = ESRCH;
    return status_field(&status, field, base, value) ? 0 : -1;
}

int caller_umask(const struct trap *trap, uint64_t *mask)
{
    return caller_status(trap, "Umask", 8, mask);
}

int caller_get_fd(const struct trap *trap, int fd)
{
    /* Before Linux 6.9 only the first thread of a process has a pidfd. */
    cleanup_fd int pid_fd = (int)syscall(SYS_pidfd_open, trap->tid, 0);
    if (pid_fd < 0)
        pid_fd = (int)syscall(SYS_pidfd_open, trap->tid, O_EXCL /* PIDFD_THREAD */);
    uint64_t process;
    if (pid_fd < 0 && caller_status(trap, "Tgid", 10, &process) == 0)
        pid_fd = (int)syscall(SYS_pidfd_open, (pid_t)process, 0);
    return pid_fd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pid_fd, fd, 0);
}

bool caller_has_signal(const struct trap *trap)
{
    cleanup_buf struct buf status = BUF_INIT(STATUS_MAX);
    uint64_t own;
    uint64_t shared;
    uint64_t blocked;
    uint64_t threads;
    if (read_status(trap, &status) < 0 || !status_field(&status, "SigPnd", 16, &own) ||
        !status_field(&status, "ShdPnd", 16, &shared) ||
        !status_field(&status, "SigBlk", 16, &blocked) ||
        !status_field(&status, "Threads", 10, &threads))
        return false;
    /* Among several threads another may be taking the process's signal, and then the request to
     * restart would reach this one as a strange errno. */
    return ((own | (threads == 1 ? shared : 0)) & ~blocked) != 0;
}
