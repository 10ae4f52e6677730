/* Gives a cell its /proc, /sys and /dev. */
#include "cell/root.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/mount_api.h"
#include "cell/target.h"

#include <ctype.h>

#define KERNEL_FOLDER (MOUNT_PLAIN | MOUNT_ATTR_NOEXEC)
/* Read-only still lets a device be written, but not its mode or owner be changed. */
#define DEVICE (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC)

/* Returns the mount, which stays usable as the root of what it holds. */
static int mount_folder(struct root *root, const char *path, int mount_fd)
{
    cleanup_fd int fd = mount_fd;
    cleanup_fd int target_fd = fd < 0 ? -1 : target_open(root->fd, path, true, true);
    return mount_attach(fd, target_fd) < 0 ? -1 : take_fd(&fd);
}

static int seal_proc_entry(struct root *root, int proc_fd, const char *name)
{
    cleanup_fd int fd = fs_open(proc_fd, name, O_PATH, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if (status.st_mode & S_IROTH)
        return mount_bind(fd, fd, KERNEL_FOLDER | MOUNT_ATTR_RDONLY);
    return root_cover(root, fd, S_ISDIR(status.st_mode) ? NULL : &BUF_INIT(0), 0);
}

/* A cell that root started owns the machine-wide files in /proc, capabilities or not. It could
 * write them, read the private ones, and change the mode of any for the whole machine. */
static int seal_proc(struct root *root, int proc_fd)
{
    if (getuid() != 0)
        return seal_proc_entry(root, proc_fd, "sys");
    cleanup_dir DIR *dir = fs_open_dir(proc_fd, "");
    if (!dir)
        return -1;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));)
        if (entry->d_type != DT_LNK && !isdigit((unsigned char)entry->d_name[0]) &&
            seal_proc_entry(root, proc_fd, entry->d_name) < 0)
            return -1;
    return errno ? -1 : 0;
}

static int add_proc(struct root *root, struct error *err)
{
    cleanup_fd int fd = mount_folder(root, "/proc", mount_new("proc", NULL, KERNEL_FOLDER));
    if (fd < 0 && errno == EPERM) {
        error_set(err, errno, "cannot mount a fresh /proc, since parts of this one are covered");
        return error_hint(err, "start the container with --security-opt systempaths=unconfined "
                               "(Docker) or --security-opt unmask=ALL (Podman)");
    }
    if (fd < 0 || seal_proc(root, fd) < 0)
        return error_set(err, errno, "cannot set up /proc in the cell");
    root_add_opening(root, take_fd(&fd), OPENING_DEVICE);
    return 0;
}

static int add_sys(struct root *root, struct error *err)
{
    int fd = mount_new("sysfs", NULL, KERNEL_FOLDER | MOUNT_ATTR_RDONLY);
    if (fd < 0) {
        /* Where parts of the host's are covered, the kernel allows only a copy with the covers. */
        cleanup_fd int host_fd = fs_open(AT_FDCWD, "/sys", O_PATH | O_DIRECTORY, 0);
        if (host_fd < 0 && errno == ENOENT)
            return 0;
        fd = mount_copy(host_fd, KERNEL_FOLDER | MOUNT_ATTR_RDONLY);
    }
    cleanup_fd int sys_fd = mount_folder(root, "/sys", fd);
    return sys_fd < 0 ? error_set(err, errno, "cannot set up /sys in the cell") : 0;
}

static int add_device(struct root *root, const char *path)
{
    cleanup_fd int host_fd = fs_open(AT_FDCWD, path, O_PATH, 0);
    cleanup_fd int fd = host_fd < 0 ? -1 : mount_copy(host_fd, DEVICE | MOUNT_ATTR_RDONLY);
    cleanup_fd int target_fd = fd < 0 ? -1 : target_open(root->fd, path, true, false);
    if (mount_attach(fd, target_fd) < 0)
        return -1;
    root_add_opening(root, take_fd(&fd), OPENING_DEVICE);
    return 0;
}

static int add_dev(struct root *root, struct error *err)
{
    static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
                                           "/dev/random", "/dev/urandom", "/dev/tty" };
    static const struct {
        const char *name, *text;
    } links[] = {
        { "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" },
        { "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
        { "ptmx", "pts/ptmx" },
    };
    /* Only Landlock keeps files out of this folder, which lets the probe see it working. */
    const char *options[] = { "mode", "755", "size", "64k", NULL };
    cleanup_fd int dev_fd = mount_folder(root, "/dev", mount_new("tmpfs", options, KERNEL_FOLDER));
    if (dev_fd < 0)
        return error_set(err, errno, "cannot set up /dev in the cell");
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
        if (add_device(root, devices[i]) < 0)
            return error_set(err, errno, "cannot set up %s in the cell", devices[i]);
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        if (symlinkat(links[i].text, dev_fd, links[i].name) < 0)
            return error_set(err, errno, "cannot set up /dev/%s in the cell", links[i].name);

    const char *pts_options[] = { "ptmxmode", "666", "mode", "620", "max", "1024", NULL };
    int pts_fd = mount_folder(root, "/dev/pts", mount_new("devpts", pts_options, DEVICE));
    if (pts_fd < 0)
        return error_set(err, errno, "cannot set up /dev/pts in the cell");
    root_add_opening(root, pts_fd, OPENING_DEVICE);
    return 0;
}

int root_add_kernel_folders(struct root *root, struct error *err)
{
    return add_proc(root, err) < 0 || add_sys(root, err) < 0 ? -1 : add_dev(root, err);
}
