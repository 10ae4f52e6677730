/* Looks into the thread whose call is waiting. */
#include "trap/caller.h"

#include "base/fs.h"
#include "base/text.h"
#include "trap/file_calls.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { SMALLEST_PAGE = 4096, USUAL_STRING = 256, STATUS_MAX = 64 * 1024, RECENT_THREADS = 16 };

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
        step = done == 0 && step > USUAL_STRING ? USUAL_STRING : step;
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

/* Descriptors for the threads that called last. Each stands for its thread and not for the id: once
 * that thread is gone, using it fails. */
struct handles {
    pid_t tid;
    int folder_fd, status_fd, pid_fd;
};

static void forget(struct handles *handles)
{
    if (handles->tid) {
        close_fd(&handles->folder_fd);
        close_fd(&handles->status_fd);
        close_fd(&handles->pid_fd);
    }
    *handles = (struct handles){ 0, -1, -1, -1 };
}

static struct handles *handles_of(const struct trap *trap)
{
    static struct handles recent[RECENT_THREADS];
    struct handles *handles = &recent[trap->tid % RECENT_THREADS];
    if (handles->tid != trap->tid)
        forget(handles);
    handles->tid = trap->tid;
    return handles;
}

static int reopen_folder(struct handles *handles)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", handles->tid);
    close_fd(&handles->folder_fd);
    return handles->folder_fd = open(path, O_PATH | O_CLOEXEC);
}

static int open_in_proc(const struct trap *trap, const char *name, int flags)
{
    struct handles *handles = handles_of(trap);
    int fd = handles->folder_fd < 0 ? -1 : openat(handles->folder_fd, name, flags | O_CLOEXEC);
    if (fd >= 0 || reopen_folder(handles) < 0)
        return fd;
    return openat(handles->folder_fd, name, flags | O_CLOEXEC);
}

int caller_get_cwd(const struct trap *trap)
{
    return open_in_proc(trap, "cwd", O_PATH);
}

int caller_peek(const struct trap *trap, int dir_fd, const char *path, unsigned wanted,
                struct statx *status)
{
    if (*path == '/')
        return statx(AT_FDCWD, path, 0, wanted, status);
    char through[PATH_MAX + 32];
    if (dir_fd == AT_FDCWD)
        text_copy(stpcpy(through, "cwd/"), PATH_MAX, path);
    else
        snprintf(through, sizeof through, "fd/%d/%s", dir_fd, path);
    struct handles *handles = handles_of(trap);
    if (handles->folder_fd >= 0 && statx(handles->folder_fd, through, 0, wanted, status) == 0)
        return 0;
    return reopen_folder(handles) < 0 ? -1 : statx(handles->folder_fd, through, 0, wanted, status);
}

/* Reads as much of the caller's status as the buffer holds. */
static int read_status(const struct trap *trap, struct buf *status)
{
    struct handles *handles = handles_of(trap);
    uint8_t *space = buf_extend(status, status->max);
    ssize_t got = handles->status_fd < 0 ? -1 : pread(handles->status_fd, space, status->max, 0);
    if (got < 0) {
        close_fd(&handles->status_fd);
        handles->status_fd = open_in_proc(trap, "status", O_RDONLY);
        /* Otherwise the id may have passed to another thread. */
        if (handles->status_fd >= 0 && !trap_is_waiting(trap))
            close_fd(&handles->status_fd);
        got = handles->status_fd < 0 ? -1 : pread(handles->status_fd, space, status->max, 0);
    }
    buf_truncate(status, got < 0 ? 0 : (size_t)got);
    return got < 0 ? -1 : 0;
}

static bool status_field(const struct buf *status, const char *field, int base, uint64_t *value)
{
    /* The kernel escapes line feeds in the one field that a process chooses, its name. */
    char label[32];
    snprintf(label, sizeof label, "\n%s:", field);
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
    *mask = trap->args[5] - FILE_CALL_UMASK;
    return *mask <= ACCESSPERMS ? 0 : caller_status(trap, "Umask", 8, mask);
}

int caller_get_fd(const struct trap *trap, int fd)
{
    struct handles *handles = handles_of(trap);
    int copy = handles->pid_fd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, handles->pid_fd, fd, 0);
    if (copy >= 0)
        return copy;
    close_fd(&handles->pid_fd);
    handles->pid_fd = (int)syscall(SYS_pidfd_open, trap->tid, 0);
    if (handles->pid_fd < 0)
        handles->pid_fd = (int)syscall(SYS_pidfd_open, trap->tid, O_EXCL /* PIDFD_THREAD */);
    if (handles->pid_fd >= 0)
        return (int)syscall(SYS_pidfd_getfd, handles->pid_fd, fd, 0);

    /* Before Linux 6.9 only the first thread of a process has a pidfd. */
    uint64_t process;
    if (caller_status(trap, "Tgid", 10, &process) < 0)
        return -1;
    cleanup_fd int pid_fd = (int)syscall(SYS_pidfd_open, (pid_t)process, 0);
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
