/* The kernel's descriptor-based mount calls, which older C libraries do not wrap. */
#include "cell/mount_api.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { UMOUNT_LAZILY = 2, UMOUNT_NO_FOLLOW = 8 }; /* <sys/mount.h> clashes with <linux/mount.h> */

int mount_new(const char *type, const char *const *options, unsigned attributes)
{
    cleanup_fd int fd = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);
    if (fd < 0 || syscall(SYS_fsconfig, fd, FSCONFIG_SET_STRING, "source", type, 0) < 0)
        return -1;
    for (; options && options[0]; options += 2)
        if (syscall(SYS_fsconfig, fd, options[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
                    options[0], options[1], 0) < 0)
            return -1;
    if (syscall(SYS_fsconfig, fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsmount, fd, FSMOUNT_CLOEXEC, attributes);
}

int mount_restrict(int mount_fd, unsigned attributes, bool recursive)
{
    struct mount_attr change = { .attr_set = attributes, .propagation = MS_PRIVATE };
    return (int)syscall(SYS_mount_setattr, mount_fd, "",
                        AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0), &change, sizeof change);
}

int mount_propagate(int mount_fd, unsigned kind)
{
    struct mount_attr change = { .propagation = kind };
    return (int)syscall(SYS_mount_setattr, mount_fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &change,
                        sizeof change);
}

int mount_copy_following(int fd)
{
    return (int)syscall(SYS_open_tree, fd, "",
                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
}

int mount_copy(int fd, unsigned attributes)
{
    cleanup_fd int copy_fd = mount_copy_following(fd);
    return copy_fd < 0 || mount_restrict(copy_fd, attributes, true) < 0 ? -1 : take_fd(&copy_fd);
}

int mount_attach(int mount_fd, int target_fd)
{
    if (mount_fd < 0 || target_fd < 0)
        return -1; /* errno is from the call that should have made it */
    return (int)syscall(SYS_move_mount, mount_fd, "", target_fd, "",
                        MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int mount_bind(int source_fd, int target_fd, unsigned attributes)
{
    cleanup_fd int copy_fd = source_fd < 0 ? -1 : mount_copy(source_fd, attributes);
    return mount_attach(copy_fd, target_fd);
}

int mount_detach(const char *path)
{
    return (int)syscall(SYS_umount2, path, UMOUNT_LAZILY | UMOUNT_NO_FOLLOW);
}

long long mount_id(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
        return -1;
    return (long long)status.stx_mnt_id;
}

int mount_copy_writable(int fd)
{
    cleanup_fd int copy_fd = mount_copy(fd, 0);
    struct mount_attr change = { .attr_clr = MOUNT_ATTR_RDONLY };
    if (copy_fd < 0 ||
        syscall(SYS_mount_setattr, copy_fd, "", AT_EMPTY_PATH, &change, sizeof change) < 0)
        return -1;
    return take_fd(&copy_fd);
}
