/* Stands in for the C library's calls that change files, for two reasons.
 *
 * A trapped call fails with EINTR if a signal comes before the broker has taken it, unless the
 * handler has SA_RESTART. The call has not run then, so it is made again. And most calls need no
 * broker, such as those on /tmp or on a descriptor that it handed out: each is first tried
 * untrapped, which the workspace's read-only mount turns down. Nothing here is a guard. */
#include "preload/shim.h"

#include "trap/file_calls.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <utime.h>

#define POINTER(value) ((long)(value))

enum { SKIPPED_TRIES = 15 };

static int call_marked(long number, const long args[5], unsigned long long mark)
{
    long result = syscall(number, args[0], args[1], args[2], args[3], args[4], mark);
    /* Left in its register, the mark would stick to the C library's next call. */
#if defined(__x86_64__)
    __asm__ volatile("xor %%r9d, %%r9d" ::: "r9");
#elif defined(__aarch64__)
    __asm__ volatile("mov x5, xzr" ::: "x5");
#else
    syscall(SYS_getpid, 0L, 0L, 0L, 0L, 0L, 0L);
#endif
    return (int)result;
}

int shim_open_may_wait(int dir_fd, const char *path)
{
    struct statx status;
    int saved = errno;
    bool special = syscall(SYS_statx, dir_fd, path, 0, STATX_TYPE, &status) == 0 &&
                   !S_ISREG(status.stx_mode) && !S_ISDIR(status.stx_mode);
    errno = saved;
    return special;
}

extern char library_has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

/* The only way to read the mask is to set it, which another thread could notice. */
static unsigned long long umask_mark(long number, const long args[5])
{
    bool makes = number == SYS_mkdirat || (number == SYS_openat && (args[2] & O_CREAT));
    if (!makes || !&library_has_one_thread || !library_has_one_thread)
        return 0;
    long mask = syscall(SYS_umask, S_IRWXG | S_IRWXO);
    syscall(SYS_umask, mask);
    return FILE_CALL_UMASK + (unsigned long)mask;
}

/* After a call that adds or removes a name has needed the broker, the next few probably will. */
static int skips;

static bool changes_a_name(long number, const long args[5])
{
    return number == SYS_unlinkat || number == SYS_renameat2 || number == SYS_linkat ||
           (number == SYS_openat && (args[2] & O_EXCL));
}

static int call_once(long number, const long args[5])
{
    int left = changes_a_name(number, args) ? __atomic_load_n(&skips, __ATOMIC_RELAXED) : -1;
    if (left <= 0) {
        int result = call_marked(number, args, FILE_CALL_UNTRAPPED);
        if (result >= 0 || (errno != EROFS && errno != EACCES && errno != EXDEV))
            return result;
    }
    if (left >= 0)
        __atomic_store_n(&skips, left ? left - 1 : SKIPPED_TRIES, __ATOMIC_RELAXED);
    return call_marked(number, args, umask_mark(number, args));
}

int shim_call(long number, long a, long b, long c, long d, long e)
{
    const long args[] = { a, b, c, d, e };
    int saved = errno;
    int result;
    do
        result = call_once(number, args);
    while (result < 0 && errno == EINTR &&
           !(number == SYS_openat && shim_open_may_wait((int)a, (const char *)b)));
    errno = result < 0 ? errno : saved;
    return result;
}

/* The C library's own open, under a name that nothing replaces. A thread can be cancelled in it. */
int library_open(const char *path, int flags, ...) __asm__("__open64");

int shim_open_at(int dir_fd, const char *path, int flags, unsigned mode)
{
    if (flags & OPEN_CHANGES)
        return shim_call(SYS_openat, dir_fd, POINTER(path), flags, mode, 0);
    return dir_fd == AT_FDCWD ? library_open(path, flags, mode)
                              : (int)syscall(SYS_openat, dir_fd, path, flags, mode);
}

static bool takes_mode(int flags)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

REPLACE(int, open, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    unsigned mode = takes_mode(flags) ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return shim_open_at(AT_FDCWD, path, flags, mode);
}

REPLACE(int, openat, int dir_fd, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    unsigned mode = takes_mode(flags) ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return shim_open_at(dir_fd, path, flags, mode);
}

REPLACE(int, __open_2, const char *path, int flags)
{
    return shim_open_at(AT_FDCWD, path, flags, 0);
}

REPLACE(int, __openat_2, int dir_fd, const char *path, int flags)
{
    return shim_open_at(dir_fd, path, flags, 0);
}

REPLACE(int, creat, const char *path, mode_t mode)
{
    return shim_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

ALSO(open64, open);
ALSO(openat64, openat);
ALSO(__open64_2, __open_2);
ALSO(__openat64_2, __openat_2);
ALSO(creat64, creat);

/* A function that is one system call: its parameters, the call, and the call's arguments. */
#define FIVE(a, b, c, d, e, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e)
#define UNWRAP(...) __VA_ARGS__
#define PLAIN(name, parameters, number, ...) \
    REPLACE(int, name, UNWRAP parameters) \
    { \
        return shim_call(SYS_##number, FIVE(__VA_ARGS__, 0, 0, 0, 0, 0)); \
    }

typedef const char *text;

/* clang-format off */
PLAIN(mkdir, (text path, mode_t mode), mkdirat, AT_FDCWD, path, mode)
PLAIN(mkdirat, (int dir, text path, mode_t mode), mkdirat, dir, path, mode)
PLAIN(mknod, (text path, mode_t mode, dev_t device), mknodat, AT_FDCWD, path, mode, device)
PLAIN(mknodat, (int dir, text path, mode_t mode, dev_t device), mknodat, dir, path, mode, device)
PLAIN(mkfifo, (text path, mode_t mode), mknodat, AT_FDCWD, path, mode | S_IFIFO)
PLAIN(mkfifoat, (int dir, text path, mode_t mode), mknodat, dir, path, mode | S_IFIFO)
PLAIN(rmdir, (text path), unlinkat, AT_FDCWD, path, AT_REMOVEDIR)
PLAIN(unlink, (text path), unlinkat, AT_FDCWD, path)
PLAIN(unlinkat, (int dir, text path, int flags), unlinkat, dir, path, flags)
PLAIN(rename, (text from, text to), renameat2, AT_FDCWD, from, AT_FDCWD, to)
PLAIN(renameat, (int a, text from, int b, text to), renameat2, a, from, b, to)
PLAIN(renameat2, (int a, text from, int b, text to, unsigned flags), renameat2, a, from, b, to, flags)
PLAIN(link, (text from, text to), linkat, AT_FDCWD, from, AT_FDCWD, to)
PLAIN(linkat, (int a, text from, int b, text to, int flags), linkat, a, from, b, to, flags)
PLAIN(symlink, (text content, text path), symlinkat, content, AT_FDCWD, path)
PLAIN(symlinkat, (text content, int dir, text path), symlinkat, content, dir, path)
PLAIN(truncate, (text path, off_t length), truncate, path, length)
PLAIN(access, (text path, int mode), faccessat, AT_FDCWD, path, mode)
PLAIN(faccessat, (int dir, text path, int mode, int flags), faccessat2, dir, path, mode, flags)
PLAIN(euidaccess, (text path, int mode), faccessat, AT_FDCWD, path, mode)
PLAIN(chmod, (text path, mode_t mode), fchmodat, AT_FDCWD, path, mode)
PLAIN(fchmod, (int fd, mode_t mode), fchmod, fd, mode)
PLAIN(chown, (text path, uid_t user, gid_t group), fchownat, AT_FDCWD, path, user, group)
PLAIN(lchown, (text path, uid_t user, gid_t group), fchownat, AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW)
PLAIN(fchown, (int fd, uid_t user, gid_t group), fchown, fd, user, group)
PLAIN(fchownat, (int dir, text path, uid_t user, gid_t group, int flags), fchownat, dir, path, user, group, flags)
PLAIN(utimensat, (int dir, text path, const void *times, int flags), utimensat, dir, path, times, flags)
PLAIN(futimens, (int fd, const void *times), utimensat, fd, 0, times)
PLAIN(setxattr, (text path, text name, const void *value, size_t size, int flags), setxattr, path, name, value, size, flags)
PLAIN(lsetxattr, (text path, text name, const void *value, size_t size, int flags), lsetxattr, path, name, value, size, flags)
PLAIN(fsetxattr, (int fd, text name, const void *value, size_t size, int flags), fsetxattr, fd, name, value, size, flags)
PLAIN(removexattr, (text path, text name), removexattr, path, name)
PLAIN(lremovexattr, (text path, text name), lremovexattr, path, name)
PLAIN(fremovexattr, (int fd, text name), fremovexattr, fd, name)
PLAIN(bind, (int fd, const void *address, unsigned length), bind, fd, address, length)
/* clang-format on */

ALSO(truncate64, truncate);
ALSO(eaccess, euidaccess);

/* The kernel cannot leave a final symlink alone here, so the file is named by a descriptor. */
REPLACE(int, fchmodat, int dir_fd, const char *path, mode_t mode, int flags)
{
    if (!flags)
        return shim_call(SYS_fchmodat, dir_fd, POINTER(path), mode, 0, 0);
    errno = flags == AT_SYMLINK_NOFOLLOW ? errno : EINVAL;
    int fd = flags == AT_SYMLINK_NOFOLLOW
                 ? (int)syscall(SYS_openat, dir_fd, path, O_PATH | O_NOFOLLOW | O_CLOEXEC)
                 : -1;
    struct statx status;
    if (fd < 0)
        return -1;
    char link[32] = "/proc/self/fd/";
    char *digit = link + sizeof "/proc/self/fd/" - 1;
    for (int rest = fd; rest >= 10; rest /= 10)
        digit++;
    for (int rest = fd; *digit != '/'; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    int result = (int)syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_TYPE, &status);
    if (result == 0 && S_ISLNK(status.stx_mode)) {
        errno = EOPNOTSUPP;
        result = -1;
    } else if (result == 0) {
        result = shim_call(SYS_fchmodat, AT_FDCWD, POINTER(link), mode, 0, 0);
    }
    syscall(SYS_close, fd);
    return result;
}

REPLACE(int, lchmod, const char *path, mode_t mode)
{
    return shim_fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW);
}

static int set_times(int dir_fd, const char *path, const struct timeval old[2], int flags)
{
    struct timespec times[2];
    for (int i = 0; old && i < 2; i++)
        TIMEVAL_TO_TIMESPEC(&old[i], &times[i]);
    return shim_call(SYS_utimensat, dir_fd, POINTER(path), old ? POINTER(times) : 0, flags, 0);
}

REPLACE(int, utimes, const char *path, const struct timeval times[2])
{
    return set_times(AT_FDCWD, path, times, 0);
}

REPLACE(int, lutimes, const char *path, const struct timeval times[2])
{
    return set_times(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

REPLACE(int, futimes, int fd, const struct timeval times[2])
{
    return set_times(fd, NULL, times, 0);
}

REPLACE(int, utime, const char *path, const struct utimbuf *old)
{
    const struct timeval times[] = { { old ? old->actime : 0, 0 }, { old ? old->modtime : 0, 0 } };
    return set_times(AT_FDCWD, path, old ? times : NULL, 0);
}

/* AddressSanitizer otherwise refuses to start after a preloaded library. */
REPLACE(const char *, __asan_default_options, void)
{
    return "verify_asan_link_order=0";
}
