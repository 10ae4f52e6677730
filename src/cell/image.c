/* Looks into a container image, and plans its folders. No file of it is ever read. */
#include "cell/image.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <linux/openat2.h>

/* Staying on one mount keeps a symlink from leading into the container's /proc. */
static int open_path(const struct image *image, const char *path, int flags)
{
    return fs_open_how(image->fd, path, O_PATH | flags, 0, RESOLVE_IN_ROOT | RESOLVE_NO_XDEV);
}

char *image_resolve(const struct image *image, const char *path)
{
    char real[PATH_MAX] = "";
    cleanup_fd int fd = open_path(image, path, 0);
    return fd < 0 || readlink(fs_fd_link(fd).path, real, sizeof real - 1) < 0 || *real != '/'
               ? NULL
               : xstrdup(real);
}

bool image_has(const struct image *image, const char *path)
{
    cleanup_fd int fd = open_path(image, path, O_NOFOLLOW);
    return fd >= 0 || errno == EXDEV;
}

static bool is_planned_within(const struct cell_plan *plan, const char *path, bool exactly)
{
    for (size_t i = 0; i < plan->mount_count; i++)
        if (exactly ? streq(plan->mounts[i].target, path)
                    : path_within(plan->mounts[i].target, path))
            return true;
    return false;
}

/* An empty folder is left to the cell, where a later grant can make its mount point. */
static bool is_empty_folder(int dir_fd, const char *name)
{
    cleanup_dir DIR *dir = fs_open_dir(dir_fd, name);
    return dir && !fs_next_entry(dir);
}

static bool is_left_out(const char *name)
{
    static const char *const own[] = { "proc", "sys", "dev", "run", "tmp", "etc" };
    for (size_t i = 0; i < ARRAY_SIZE(own); i++)
        if (streq(name, own[i]))
            return true;
    return starts_with(name, ".riegel-");
}

static void plan_top_entry(const struct image *image, struct cell_plan *plan,
                           const struct dirent *entry)
{
    const char *name = entry->d_name;
    cleanup_free char *path = path_join("/", name);
    char text[PATH_MAX] = "";
    if (is_left_out(name) || is_planned_within(plan, path, entry->d_type == DT_DIR))
        return;
    if (entry->d_type == DT_LNK && readlinkat(image->fd, name, text, sizeof text - 1) > 0)
        cell_plan_add(plan, CELL_SYMLINK, path, text, 0);
    else if (entry->d_type == DT_REG ||
             (entry->d_type == DT_DIR && !is_empty_folder(image->fd, name)))
        cell_plan_add(plan, CELL_IMAGE, path, NULL, 0)->reason = "the image";
}

int image_plan_top(const struct image *image, struct cell_plan *plan, struct error *err)
{
    /* Whatever the image has by this name, the cell's own files need a layer there. */
    cell_plan_add(plan, CELL_IMAGE, "/etc", NULL, 0)->reason = "the image";
    if (image->fd < 0)
        return 0;
    cleanup_dir DIR *dir = fs_open_dir(image->fd, "");
    size_t count = 0;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        if (++count > IMAGE_MAX_TOP_NAMES) {
            error_set(err, 0, "the image has more than %d names in /", IMAGE_MAX_TOP_NAMES);
            return error_hint(err, "build it with those files in a folder");
        }
        plan_top_entry(image, plan, entry);
    }
    return errno ? error_set(err, errno, "cannot list the image's files") : 0;
}

void image_plan_finish(const struct image *image, struct cell_plan *plan)
{
    struct cell_plan holders = { 0 };
    for (size_t i = 0; i < plan->mount_count; i++)
        if (plan->mounts[i].kind < CELL_FILE)
            *ARRAY_PUSH(holders.mounts, holders.mount_count) = plan->mounts[i];
    for (size_t i = plan->mount_count; i-- > 0;) {
        const struct cell_mount *mount = &plan->mounts[i];
        if (mount->kind < CELL_FILE || !(mount->flags & CELL_OPTIONAL))
            continue;
        const struct cell_mount *holder = cell_plan_covering(&holders, mount->target);
        if (holder && holder->kind == CELL_IMAGE && !image_has(image, mount->target))
            cell_plan_remove(plan, i);
    }
    free(holders.mounts);
}
