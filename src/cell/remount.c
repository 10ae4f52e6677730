/* Changes the mounts of a running cell, from a short-lived child that joins its namespaces.
 * Nothing in the cell keeps the right to mount. */
#include "cell/launch.h"

#include "base/fs.h"
#include "base/path.h"
#include "cell/mount_api.h"
#include "cell/target.h"

#include <sched.h>
#include <sys/wait.h>

/* The cell's root is read-only there; a copy of it need not be. */
static int make_target(int root_fd, const char *target, bool is_folder)
{
    cleanup_fd int fd = target_open(root_fd, target, true, is_folder);
    if (fd >= 0 || errno != EROFS)
        return take_fd(&fd);
    cleanup_fd int writable_fd = mount_copy_writable(root_fd);
    cleanup_fd int made_fd =
        writable_fd < 0 ? -1 : target_open(writable_fd, target, true, is_folder);
    return made_fd < 0 ? -1 : target_open(root_fd, target, false, is_folder);
}

static int bind_in_cell(int pid_fd, const char *source, const char *target, bool own)
{
    /* Only a namespace that the cell's user namespace owns may be copied from. */
    if (unshare(CLONE_NEWNS) < 0)
        return -1;
    cleanup_fd int source_fd = fs_open(AT_FDCWD, source, O_PATH | O_NOFOLLOW, 0);
    cleanup_fd int copy_fd = source_fd < 0 ? -1 : mount_copy(source_fd, MOUNT_READ_ONLY);
    struct stat status;
    if (copy_fd < 0 || fstat(copy_fd, &status) < 0 || setns(pid_fd, CLONE_NEWNS) < 0)
        return -1;
    bool is_folder = S_ISDIR(status.st_mode);
    cleanup_fd int root_fd = fs_open(AT_FDCWD, "/", O_PATH, 0);
    cleanup_fd int target_fd = own ? make_target(root_fd, target, is_folder)
                                   : target_open(root_fd, target, false, is_folder);
    return mount_attach(copy_fd, target_fd);
}

/* The cell can rename the folders above a mount, and so bring a hidden file's cover to this path.
 * It cannot rename the mount point itself, so within the open parent the check holds. */
static int unbind_in_cell(int pid_fd, const char *target, const struct stat *expected)
{
    if (setns(pid_fd, CLONE_NEWNS) < 0)
        return -1;
    const char *name;
    struct stat found;
    cleanup_fd int parent_fd = fs_open_parent(AT_FDCWD, target, &name);
    if (parent_fd < 0 || fchdir(parent_fd) < 0 || lstat(name, &found) < 0)
        return -1;
    errno = ESTALE;
    return found.st_dev == expected->st_dev && found.st_ino == expected->st_ino ? mount_detach(name)
                                                                                : -1;
}

static _Noreturn void leave(bool done)
{
    _exit(done ? 0 : errno ? errno : EIO);
}

static int await(pid_t pid, const char *action, const char *target, struct error *err)
{
    int status = 0;
    int cause = pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? errno
                : WIFEXITED(status)                                         ? WEXITSTATUS(status)
                                                                            : EINTR;
    return cause ? error_set(err, cause, "cannot %s '%s' in the cell", action, target) : 0;
}

int cell_bind(const struct cell *cell, const char *source, const char *target, bool own,
              struct error *err)
{
    pid_t pid = fork();
    if (pid == 0) {
        umask(0);
        leave(setns(cell->pid_fd, CLONE_NEWUSER) == 0 &&
              bind_in_cell(cell->pid_fd, source, target, own) == 0);
    }
    return await(pid, "mount", target, err);
}

int cell_unbind(const struct cell *cell, const char *target, const struct stat *expected,
                struct error *err)
{
    pid_t pid = fork();
    if (pid == 0)
        leave(setns(cell->pid_fd, CLONE_NEWUSER) == 0 &&
              unbind_in_cell(cell->pid_fd, target, expected) == 0);
    return await(pid, "unmount", target, err);
}
