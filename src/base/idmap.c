/* Gives a new user namespace its one user and group. */
#include "base/idmap.h"

#include "base/fs.h"

#include <string.h>

static int write_setting(const char *path, const char *text)
{
    cleanup_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fs_write_fd(fd, text, strlen(text));
}

int idmap_write(uid_t inner_uid, gid_t inner_gid, uid_t uid, gid_t gid)
{
    cleanup_free char *users = xasprintf("%u %u 1", inner_uid, uid);
    cleanup_free char *groups = xasprintf("%u %u 1", inner_gid, gid);
    /* gVisor lacks this file. Linux takes no group's map until it has been written. */
    if ((write_setting("/proc/self/setgroups", "deny") < 0 && errno != ENOENT) ||
        write_setting("/proc/self/uid_map", users) < 0)
        return -1;
    return write_setting("/proc/self/gid_map", groups);
}
