/* Finds or makes the place in a cell where something is to be mounted. */
#include "cell/target.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"

#include <stdio.h>

bool target_is_own(const struct cell_plan *plan, const char *path)
{
    cleanup_free char *parent = path_parent(path);
    const struct cell_mount *holder = cell_plan_covering(plan, parent);
    return !holder || holder->kind == CELL_TMPFS || (holder->flags & CELL_OWN);
}

static int open_kind(int dir_fd, const char *path, bool is_folder)
{
    cleanup_fd int fd = fs_open(dir_fd, path, O_PATH | (is_folder ? O_DIRECTORY : 0), 0);
    struct stat status;
    if (fd >= 0 && !is_folder && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    return take_fd(&fd);
}

static int make_step(int parent_fd, const char *name, bool is_folder)
{
    int fd = open_kind(parent_fd, name, is_folder);
    if (fd >= 0)
        return fd;
    if (errno == ELOOP || errno == ENOTDIR || errno == EISDIR) {
        char suffix[9];
        random_hex(suffix, sizeof suffix);
        cleanup_free char *aside = xasprintf("%.200s.moved-%s", name, suffix);
        if (renameat(parent_fd, name, parent_fd, aside) < 0 && errno != ENOENT)
            return -1;
    }
    int made = is_folder ? mkdirat(parent_fd, name, 0755) : mknodat(parent_fd, name, 0444, 0);
    return made < 0 && errno != EEXIST ? -1 : open_kind(parent_fd, name, is_folder);
}

int target_open(int root_fd, const char *path, bool own, bool is_folder)
{
    if (!own)
        return fs_open(root_fd, path + 1, O_PATH | O_NOFOLLOW, 0);
    int fd = open_kind(root_fd, path + 1, is_folder);
    if (fd >= 0 || !path[1])
        return fd;
    cleanup_free char *parent = path_parent(path);
    cleanup_fd int parent_fd = target_open(root_fd, parent, true, true);
    return parent_fd < 0 ? -1 : make_step(parent_fd, path_base(path), is_folder);
}
