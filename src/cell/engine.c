/* Makes the namespaces of a guest's engine. */
#include "cell/engine.h"

#include "base/fs.h"
#include "base/idmap.h"
#include "cell/mount_api.h"
#include "cell/privileges.h"
#include "cell/target.h"

#include <sched.h>
#include <sys/prctl.h>

int engine_share_mounts(struct error *err)
{
    cleanup_fd int root_fd = fs_open(AT_FDCWD, "/", O_PATH, 0);
    if (root_fd < 0 || mount_propagate(root_fd, MS_SHARED) < 0)
        return error_set(err, errno, "cannot share the cell's mounts with the engine");
    return 0;
}

/* Takes mount_fd. */
static int attach_at(int folder_fd, const char *path, int mount_fd)
{
    cleanup_fd int fd = mount_fd;
    cleanup_fd int target_fd = fd < 0 ? -1 : target_open(folder_fd, path, true, true);
    return mount_attach(fd, target_fd);
}

/* The guest has kernel folders of its own, but its root could unmount those. */
static int strip_guest_root(void)
{
    static const char *const folders[] = { ENGINE_GUEST_ROOT "/proc", ENGINE_GUEST_ROOT "/sys",
                                           ENGINE_GUEST_ROOT "/dev" };
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (mount_detach(folders[i]) < 0 && errno != ENOENT)
            return -1;
    return 0;
}

static int furnish(void)
{
    cleanup_fd int root_fd = fs_open(AT_FDCWD, "/", O_PATH, 0);
    if (root_fd < 0 || mount_propagate(root_fd, MS_SLAVE) < 0)
        return -1;
    const char *options[] = { "mode", "700", "size", "1m", NULL };
    cleanup_fd int guest_fd = mount_copy_following(root_fd);
    cleanup_fd int own_fd = guest_fd < 0 ? -1 : mount_new("tmpfs", options, MOUNT_PLAIN);
    cleanup_fd int target_fd = own_fd < 0 ? -1 : fs_open(AT_FDCWD, ENGINE_DIR, O_PATH, 0);
    if (mount_attach(own_fd, target_fd) < 0 || attach_at(own_fd, "/guest", take_fd(&guest_fd)) < 0)
        return -1;
    /* The engine may mount a /proc only if one is uncovered somewhere. Its own are then locked
     * read-only like this one, so that not even the real root changes a kernel setting. */
    if (attach_at(own_fd, "/proc", mount_new("proc", NULL, MOUNT_READ_ONLY | MOUNT_ATTR_NOEXEC)) <
        0)
        return -1;
    return strip_guest_root();
}

int engine_enter_namespaces(struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWNS) < 0 || furnish() < 0)
        return error_set(err, errno, "cannot set up the engine's mounts");
    /* Only a dumpable process may write its own maps. Nothing hostile runs yet. */
    if (privileges_hold_back(false) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0 ||
        unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) < 0)
        return error_set(err, errno, "cannot make the engine's namespaces");
    if (idmap_write(0, 0, uid, gid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_set(err, errno, "cannot map your user into the engine's namespace");
    return 0;
}
