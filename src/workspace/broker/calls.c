/* Reads the arguments of each trapped call, once, and passes them to the code that performs it. */
#include "trap/caller.h"
#include "workspace/broker/internal.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <utime.h>

/* How a call names a file, starting at some argument. */
enum form {
    NONE,
    PATH,      /* a path */
    LINK_PATH, /* the same, and a final symlink is not followed */
    AT,        /* a folder's descriptor and a path */
    LINK_AT,
    FD,
};

struct arguments {
    struct target first, second;
    const uint64_t *rest; /* those after the files */
    const uint64_t *all;
};

struct row {
    int (*perform)(struct call *call, struct arguments *in);
    enum form first, second;
    unsigned skipped; /* arguments before the first file */
};

/* For calls that take AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. Other flags are left to the kernel. */
static bool take_flags(struct target *target, uint64_t flags)
{
    target->follow = !(flags & AT_SYMLINK_NOFOLLOW);
    if ((flags & AT_EMPTY_PATH) && target->path && !*target->path)
        target->path = NULL;
    return !((unsigned)flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
}

static int do_open(struct call *call, struct arguments *in)
{
    return open_file(call, in->first, (int)in->rest[0], (mode_t)in->rest[1]);
}

static int do_truncate(struct call *call, struct arguments *in)
{
    return open_and_truncate(call, in->first, (off_t)in->rest[0]);
}

static int do_access(struct call *call, struct arguments *in)
{
    return attributes_check_access(call, in->first, (int)in->rest[0]);
}

static int do_faccessat2(struct call *call, struct arguments *in)
{
    return take_flags(&in->first, in->rest[1] & ~(uint64_t)AT_EACCESS) ? do_access(call, in)
                                                                       : CALL_CONTINUE;
}

static int do_mkdir(struct call *call, struct arguments *in)
{
    return create_folder(call, in->first, (mode_t)in->rest[0]);
}

static int do_mknod(struct call *call, struct arguments *in)
{
    return create_node(call, in->first, (mode_t)in->rest[0]);
}

static int do_unlinkat(struct call *call, struct arguments *in)
{
    int flags = (int)in->rest[0];
    return flags & ~AT_REMOVEDIR ? -EINVAL : remove_name(call, in->first, flags != 0);
}

static int do_rename(struct call *call, struct arguments *in)
{
    return rename_name(call, in->first, in->second, 0);
}

static int do_renameat2(struct call *call, struct arguments *in)
{
    return rename_name(call, in->first, in->second, (unsigned)in->rest[0]);
}

static int do_linkat(struct call *call, struct arguments *in)
{
    int flags = (int)in->rest[0];
    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    take_flags(&in->first,
               (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW));
    return create_link(call, in->first, in->second);
}

static int do_symlink(struct call *call, struct arguments *in)
{
    char text[PATH_MAX];
    if (caller_read_string(call->trap, in->all[0], text, sizeof text) < 0)
        return -errno;
    return create_symlink(call, text, in->first);
}

static int do_chmod(struct call *call, struct arguments *in)
{
    mode_t mode = (mode_t)in->rest[0] & ALLPERMS & ~(mode_t)S_ISUID;
    return attributes_change(call, in->first, &(struct attribute_change){ SET_MODE, .mode = mode });
}

static int do_chown(struct call *call, struct arguments *in)
{
    struct attribute_change change = { SET_OWNER, .owner = (uid_t)in->rest[0],
                                       .group = (gid_t)in->rest[1] };
    return attributes_change(call, in->first, &change);
}

static int do_fchownat(struct call *call, struct arguments *in)
{
    return take_flags(&in->first, in->rest[2]) ? do_chown(call, in) : CALL_CONTINUE;
}

static int set_times(struct call *call, const struct arguments *in, const struct timespec *times)
{
    struct attribute_change change = { SET_TIMES, .times = in->rest[0] ? times : NULL };
    return attributes_change(call, in->first, &change);
}

static int do_utimensat(struct call *call, struct arguments *in)
{
    struct timespec times[2] = { 0 };
    if (in->rest[0] && caller_read(call->trap, in->rest[0], times, sizeof times) < 0)
        return -errno;
    if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
        return 0;
    if (in->first.opened && (int)in->rest[1])
        return -EINVAL;
    return take_flags(&in->first, in->rest[1]) ? set_times(call, in, times) : CALL_CONTINUE;
}

static int do_setxattr(struct call *call, struct arguments *in)
{
    char name[XATTR_NAME_MAX + 1];
    size_t size = in->rest[2];
    if (size > XATTR_SIZE_MAX || caller_read_string(call->trap, in->rest[0], name, sizeof name) < 0)
        return CALL_CONTINUE;
    cleanup_free void *value = xmalloc(size + 1);
    if (size && caller_read(call->trap, in->rest[1], value, size) < 0)
        return -errno;
    struct attribute_change change = { SET_XATTR, .name = name, .value = value, .size = size,
                                       .flags = (int)in->rest[3] };
    return attributes_change(call, in->first, &change);
}

static int do_removexattr(struct call *call, struct arguments *in)
{
    char name[XATTR_NAME_MAX + 1];
    if (caller_read_string(call->trap, in->rest[0], name, sizeof name) < 0)
        return CALL_CONTINUE;
    return attributes_change(call, in->first,
                             &(struct attribute_change){ REMOVE_XATTR, .name = name });
}

static int do_bind(struct call *call, struct arguments *in)
{
    struct {
        struct sockaddr_un address;
        char end; /* the path need not have one of its own */
    } copy = { 0 };
    size_t length = (socklen_t)in->rest[1];
    if (length > sizeof copy.address ||
        caller_read(call->trap, in->rest[0], &copy.address, length) < 0 ||
        copy.address.sun_family != AF_UNIX || !*copy.address.sun_path)
        return CALL_CONTINUE;
    return create_socket(call, in->first.dir_fd, copy.address.sun_path);
}

/* Newer architectures have only the calls that take a folder's descriptor. */
#ifdef SYS_open
static int do_creat(struct call *call, struct arguments *in)
{
    return open_file(call, in->first, O_WRONLY | O_CREAT | O_TRUNC, (mode_t)in->rest[0]);
}

static int do_unlink(struct call *call, struct arguments *in)
{
    return remove_name(call, in->first, false);
}

static int do_rmdir(struct call *call, struct arguments *in)
{
    return remove_name(call, in->first, true);
}

static int do_link(struct call *call, struct arguments *in)
{
    return create_link(call, in->first, in->second);
}

static int do_utime(struct call *call, struct arguments *in)
{
    struct utimbuf old = { 0 };
    if (in->rest[0] && caller_read(call->trap, in->rest[0], &old, sizeof old) < 0)
        return -errno;
    return set_times(call, in, (const struct timespec[]){ { old.actime, 0 }, { old.modtime, 0 } });
}

static int do_utimes(struct call *call, struct arguments *in)
{
    struct timeval old[2] = { 0 };
    struct timespec times[2];
    if (in->rest[0] && caller_read(call->trap, in->rest[0], old, sizeof old) < 0)
        return -errno;
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        if (old[i].tv_usec < 0 || old[i].tv_usec >= 1000000)
            return -EINVAL;
        TIMEVAL_TO_TIMESPEC(&old[i], &times[i]);
    }
    return set_times(call, in, times);
}
#endif

static const struct row rows[CALLS_MAX_NUMBER] = {
    [SYS_openat] = { do_open, .first = AT },
    [SYS_truncate] = { do_truncate, .first = PATH },
    [SYS_faccessat] = { do_access, .first = AT },
    [SYS_faccessat2] = { do_faccessat2, .first = AT },
    [SYS_mkdirat] = { do_mkdir, .first = LINK_AT },
    [SYS_mknodat] = { do_mknod, .first = LINK_AT },
    [SYS_unlinkat] = { do_unlinkat, .first = LINK_AT },
    [SYS_renameat] = { do_rename, .first = LINK_AT, .second = LINK_AT },
    [SYS_renameat2] = { do_renameat2, .first = LINK_AT, .second = LINK_AT },
    [SYS_linkat] = { do_linkat, .first = LINK_AT, .second = LINK_AT },
    [SYS_symlinkat] = { do_symlink, .first = LINK_AT, .skipped = 1 },
    [SYS_fchmod] = { do_chmod, .first = FD },
    [SYS_fchmodat] = { do_chmod, .first = AT },
    [SYS_fchown] = { do_chown, .first = FD },
    [SYS_fchownat] = { do_fchownat, .first = AT },
    [SYS_utimensat] = { do_utimensat, .first = AT },
    [SYS_setxattr] = { do_setxattr, .first = PATH },
    [SYS_lsetxattr] = { do_setxattr, .first = LINK_PATH },
    [SYS_fsetxattr] = { do_setxattr, .first = FD },
    [SYS_removexattr] = { do_removexattr, .first = PATH },
    [SYS_lremovexattr] = { do_removexattr, .first = LINK_PATH },
    [SYS_fremovexattr] = { do_removexattr, .first = FD },
    [SYS_bind] = { do_bind, .first = FD },
#ifdef SYS_open
    [SYS_open] = { do_open, .first = PATH },
    [SYS_creat] = { do_creat, .first = PATH },
    [SYS_access] = { do_access, .first = PATH },
    [SYS_mkdir] = { do_mkdir, .first = LINK_PATH },
    [SYS_mknod] = { do_mknod, .first = LINK_PATH },
    [SYS_unlink] = { do_unlink, .first = LINK_PATH },
    [SYS_rmdir] = { do_rmdir, .first = LINK_PATH },
    [SYS_rename] = { do_rename, .first = LINK_PATH, .second = LINK_PATH },
    [SYS_link] = { do_link, .first = LINK_PATH, .second = LINK_PATH },
    [SYS_symlink] = { do_symlink, .first = LINK_PATH, .skipped = 1 },
    [SYS_chmod] = { do_chmod, .first = PATH },
    [SYS_chown] = { do_chown, .first = PATH },
    [SYS_lchown] = { do_chown, .first = LINK_PATH },
    [SYS_utime] = { do_utime, .first = PATH },
    [SYS_utimes] = { do_utimes, .first = PATH },
    [SYS_futimesat] = { do_utimes, .first = AT },
#endif
};

static bool is_for_times(int number)
{
#ifdef SYS_futimesat
    if (number == SYS_futimesat)
        return true;
#endif
    return number == SYS_utimensat;
}

static bool read_target(const struct call *call, enum form form, struct arguments *in,
                        struct target *target, char path[PATH_MAX])
{
    errno = form == FD ? EBADF : EFAULT;
    *target = (struct target){ AT_FDCWD, NULL, form == PATH || form == AT, .opened = true };
    if (form == AT || form == LINK_AT || form == FD)
        target->dir_fd = (int)*in->rest++;
    if (form == NONE || form == FD)
        return form == NONE || target->dir_fd != AT_FDCWD;
    uint64_t address = *in->rest++;
    /* The calls that set times take no path at all to mean the descriptor. */
    if (!address)
        return target->dir_fd != AT_FDCWD && is_for_times(call->trap->number);
    target->opened = false;
    target->path = path;
    return caller_read_string(call->trap, address, path, PATH_MAX) == 0;
}

bool calls_knows(int number)
{
    return rows[number].perform != NULL;
}

int calls_perform(struct call *call)
{
    const struct row *row = &rows[call->trap->number];
    struct arguments in = { .all = call->trap->args, .rest = call->trap->args + row->skipped };
    char paths[2][PATH_MAX];
    if (!read_target(call, row->first, &in, &in.first, paths[0]) ||
        !read_target(call, row->second, &in, &in.second, paths[1]))
        return -errno;
    return row->perform(call, &in);
}
