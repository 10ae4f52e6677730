/* Applies random file operations below the current folder, printing each result and effect:
 * file_ops SEED COUNT [held]. The same seed gives the same operations. With "held" they use held
 * names too, and leave out what differs for those: hard links, exchange, FIFOs, xattrs and the
 * times of folders and symlinks, and unwritable folders. */
#include "base/cleanup.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define PICK(...) \
    (((const long[]){ __VA_ARGS__ })[below(ARRAY_SIZE(((const long[]){ __VA_ARGS__ })))])

static uint64_t state;
static bool held;
static const char *names[] = { "a", "b", "c", "d", "e" };

static size_t below(size_t limit)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % limit;
}

/* Never leads above the current folder, wherever its symlinks point. */
static void random_path(char path[64])
{
    static const char *const endings[] = { "/", "/.", "//" };
    int length = sprintf(path, "%s%s", below(8) ? "" : "./", names[below(ARRAY_SIZE(names))]);
    for (long depth = PICK(0, 0, 0, 1, 1, 2); depth > 0; depth--)
        length += sprintf(path + length, "/%s", names[below(3)]);
    if (below(10) == 0)
        sprintf(path + length, "%s", endings[below(ARRAY_SIZE(endings))]);
}

/* Past any preloaded library, so that each call reaches the broker. */
static long call(long number, long a, long b, long c, long d, long e)
{
    return syscall(number, a, b, c, d, e, 0L);
}

static long write_file(long path, long mode)
{
    long flags = PICK(O_WRONLY, O_WRONLY, O_RDWR, O_RDONLY) | O_NONBLOCK;
    flags |= PICK(0, O_CREAT, O_CREAT, O_CREAT | O_EXCL);
    flags |= PICK(0, 0, O_TRUNC, O_APPEND, O_NOFOLLOW);
    cleanup_fd int fd = (int)call(SYS_openat, AT_FDCWD, path, flags, mode, 0);
    printf("%lo ", flags);
    if (fd >= 0 && (flags & O_ACCMODE) != O_RDONLY && write(fd, "data", 1 + below(4)) < 0)
        return -1;
    return fd < 0 ? -1 : below(4) ? 0 : call(SYS_fchmod, fd, mode | 0500, 0, 0, 0);
}

static long link_unnamed(long path)
{
    cleanup_fd int fd = (int)call(SYS_openat, AT_FDCWD, (long)".", O_TMPFILE | O_WRONLY, 0666, 0);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return call(SYS_linkat, AT_FDCWD, (long)link, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static long operate(size_t kind, long one, long two)
{
    const struct timespec times[] = { { 1000, 0 }, { (time_t)below(1000), 5 } };
    long mode = PICK(0777, 0755, 0755, 0700, 0644, held ? 0755 : 0555);
    switch (kind) {
    case 0 ... 3:
        return write_file(one, mode);
    case 4 ... 6:
        return call(SYS_mkdirat, AT_FDCWD, one, mode | 0700, 0, 0);
    case 7 ... 10:
        return call(SYS_unlinkat, AT_FDCWD, one, PICK(0, 0, AT_REMOVEDIR), 0, 0);
    case 11 ... 13:
        return call(SYS_renameat2, AT_FDCWD, one, AT_FDCWD, two,
                    PICK(0, 0, RENAME_NOREPLACE, held ? 0 : RENAME_EXCHANGE));
    case 14:
        return call(SYS_linkat, AT_FDCWD, one, AT_FDCWD, two, PICK(0, AT_SYMLINK_FOLLOW));
    case 15:
        return call(SYS_symlinkat, two, AT_FDCWD, one, 0, 0);
    case 16:
        return call(SYS_fchmodat, AT_FDCWD, one, mode | 0500, 0, 0);
    case 17:
        return call(SYS_truncate, one, (long)below(9), 0, 0, 0);
    case 18:
        return call(SYS_utimensat, AT_FDCWD, one, (long)times, PICK(0, AT_SYMLINK_NOFOLLOW), 0);
    case 19:
        return call(SYS_faccessat, AT_FDCWD, one, PICK(W_OK, W_OK | X_OK), 0, 0);
    case 20:
        return below(2) ? call(SYS_setxattr, one, (long)"user.a", (long)"x", 1, 0)
                        : call(SYS_lremovexattr, one, (long)"user.a", 0, 0, 0);
    case 21:
        return call(SYS_fchownat, AT_FDCWD, one, geteuid(), -1, PICK(0, AT_SYMLINK_NOFOLLOW));
    case 22:
        return below(2) ? link_unnamed(one)
                        : call(SYS_mknodat, AT_FDCWD, one, S_IFIFO | 0666, 0, 0);
    default:
        umask((mode_t)PICK(0, 022, 077));
        return 0;
    }
}

static void print_entry(const char *path)
{
    struct stat status;
    char text[64] = "";
    if (lstat(path, &status) < 0)
        return;
    cleanup_fd int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
    ssize_t length = fd < 0 ? readlink(path, text, sizeof text) : read(fd, text, sizeof text);
    printf("%s mode %o links %d time %ld xattr %zd ", path, status.st_mode, (int)status.st_nlink,
           status.st_mtime < 1000 && (!held || S_ISREG(status.st_mode)) ? status.st_mtime : -1,
           lgetxattr(path, "user.a", NULL, 0));
    for (ssize_t i = 0; i < length; i++)
        printf("%02x", text[i]);
    printf("\n");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    held = argc > 3;
    names[2] = held ? ".vscode" : names[2];
    names[4] = held ? ".envrc" : names[4];
    state = strtoull(argv[1], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        char one[64];
        char two[64];
        random_path(one);
        random_path(two);
        size_t kind = below(24);
        if (held && (kind == 14 || kind == 20 || kind == 22))
            continue;
        printf("%zu %s %s ", kind, one, two);
        bool failed = operate(kind, (long)one, (long)two) < 0;
        /* Kernels differ in whether a rename looks at final slashes or at ancestry first. */
        if (kind >= 11 && kind <= 13 && (errno == ENOTEMPTY || errno == EINVAL) &&
            (one[strlen(one) - 1] == '/' || two[strlen(two) - 1] == '/'))
            errno = ENOTDIR;
        printf(": %s\n", failed ? strerrorname_np(errno) : "0");
        print_entry(one);
        print_entry(two);
    }
    return 0;
}
