/* Lays the plan's files over the host's /etc, or over a folder of an image.
 *
 * A layer, not a mount on each file: such a mount vanishes when the host replaces the file, as it
 * does with resolv.conf at every change of network and with shadow at every change of password. And
 * an image is read-only and may lack the name, or have a symlink there. */
#include "cell/root.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/mount_api.h"
#include "cell/target.h"

#include <limits.h>

static int lay_bind_target(int parent_fd, const char *name, const char *source)
{
    struct stat status;
    if (stat(source, &status) < 0)
        return 0; /* the bind itself reports it */
    return S_ISDIR(status.st_mode) ? mkdirat(parent_fd, name, 0755)
                                   : mknodat(parent_fd, name, 0444, 0);
}

static int lay_entry(int parent_fd, const char *name, const struct cell_mount *mount)
{
    if (mount->kind == CELL_BIND)
        return lay_bind_target(parent_fd, name, mount->source);
    if (mount->kind == CELL_SYMLINK)
        return symlinkat(mount->source, parent_fd, name);
    if (mount->kind == CELL_BLANK || mount->kind == CELL_LOCKED)
        return mknodat(parent_fd, name, S_IFCHR, 0); /* overlayfs's mark for "not there" */
    if (mount->kind != CELL_FILE)
        return mkdirat(parent_fd, name, 0755);
    cleanup_fd int fd = fs_open(parent_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    return fd < 0 ? -1 : fs_write_fd(fd, mount->content.data, mount->content.length);
}

static int lay(struct root *root, const struct cell_mount *mount)
{
    cleanup_free char *parent = path_parent(mount->target);
    cleanup_fd int parent_fd = fs_make_dirs(root->fd, parent + 1, 0755);
    if (parent_fd < 0)
        return errno == ENOTDIR ? 0 : -1; /* below something that is covered already */
    return lay_entry(parent_fd, path_base(mount->target), mount) < 0 && errno != EEXIST ? -1 : 0;
}

static int merge(int layer_fd, int host_fd);

static int merge_entry(int layer_fd, int host_fd, const struct dirent *entry)
{
    const char *name = entry->d_name;
    struct stat laid;
    bool is_laid = fstatat(layer_fd, name, &laid, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_laid && S_ISCHR(laid.st_mode))
        return unlinkat(layer_fd, name, 0);
    if (is_laid && !(S_ISDIR(laid.st_mode) && entry->d_type == DT_DIR))
        return 0;
    if (entry->d_type == DT_LNK) {
        char text[PATH_MAX] = "";
        return readlinkat(host_fd, name, text, sizeof text - 1) < 0
                   ? -1
                   : symlinkat(text, layer_fd, name);
    }
    cleanup_fd int source_fd = fs_open(host_fd, name, O_PATH, 0);
    if (source_fd < 0)
        return errno == ENOENT || errno == EACCES ? 0 : -1;
    cleanup_free char *path = path_join("/", name);
    cleanup_fd int target_fd = target_open(layer_fd, path, true, entry->d_type == DT_DIR);
    if (target_fd < 0)
        return -1;
    return is_laid ? merge(target_fd, source_fd)
                   : mount_bind(source_fd, target_fd, MOUNT_READ_ONLY);
}

/* The slower way to the same result: bind each of the host's entries that the layer lacks. The
 * depth is that of the plan's own paths. */
static int merge(int layer_fd, int host_fd)
{
    cleanup_dir DIR *host = fs_open_dir(host_fd, "");
    if (!host)
        return errno == EACCES ? 0 : -1;
    for (const struct dirent *entry; (entry = fs_next_entry(host));)
        if (merge_entry(layer_fd, host_fd, entry) < 0)
            return -1;
    return errno ? -1 : 0;
}

const char *root_layer_of(const struct cell_plan *holders, const struct cell_mount *mount)
{
    cleanup_free char *parent = path_parent(mount->target);
    const struct cell_mount *holder =
        cell_plan_covering(holders, mount->kind >= CELL_FILE ? mount->target : parent);
    return holder && (holder->kind == CELL_IMAGE || streq(holder->target, "/etc")) &&
                   !streq(holder->target, mount->target)
               ? holder->target
               : NULL;
}

int root_lay(struct root *root, const struct cell_plan *plan, const struct cell_plan *holders,
             const char *folder, struct error *err)
{
    int count = 0;
    /* Backwards, since of two entries for one name the later wins. */
    for (size_t i = plan->mount_count; i-- > 0;) {
        const struct cell_mount *mount = &plan->mounts[i];
        if (!path_within(mount->target, folder) || !root_layer_of(holders, mount))
            continue;
        if (lay(root, mount) < 0)
            return error_set(err, errno, "cannot set up '%s' in the cell", mount->target);
        count++;
    }
    return count;
}

int root_put_below(struct root *root, const char *folder, int lower_fd)
{
    cleanup_fd int layer_fd = fs_make_dirs(root->fd, folder + 1, 0755);
    if (layer_fd < 0)
        return -1;
    /* The kernel refuses a lower folder that has mounts in it, as in a container. */
    cleanup_free char *layers =
        xasprintf("%s:%s", fs_fd_link(layer_fd).path, fs_fd_link(lower_fd).path);
    const char *options[] = { "lowerdir", layers, "userxattr", NULL, "xino", "off", NULL };
    cleanup_fd int overlay_fd = mount_new("overlay", options, MOUNT_READ_ONLY);
    return overlay_fd >= 0 ? mount_attach(overlay_fd, layer_fd) : merge(layer_fd, lower_fd);
}
