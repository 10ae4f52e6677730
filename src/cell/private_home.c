/* Keeps a repository's private home. */
#include "cell/private_home.h"

#include "base/fs.h"
#include "cell/view.h"

#include <limits.h>
#include <string.h>
#include <sys/file.h>

#define MOUNT_POINTS "mount-points" /* paths below the home, each ended by a NUL */

enum { MOUNT_POINTS_MAX = 16 << 20 };

static void remove_if_empty(int home_fd, const char *path)
{
    const char *name;
    struct stat status;
    cleanup_fd int parent_fd = fs_open_parent(home_fd, path, &name);
    if (parent_fd >= 0 && fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_mode == (S_IFREG | 0444) && status.st_size == 0)
        unlinkat(parent_fd, name, 0);
}

static void remove_mount_points(const struct private_home *home)
{
    cleanup_buf struct buf list = BUF_INIT(MOUNT_POINTS_MAX);
    if (fs_read(home->state_fd, MOUNT_POINTS, &list) < 0 && errno == ENOENT)
        return;
    struct cursor rest = buf_cursor(&list);
    char path[PATH_MAX];
    for (struct cursor each; cursor_get_until(&rest, '\0', &each);)
        if (cursor_to_text(each, path, sizeof path))
            remove_if_empty(home->fd, path);
    unlinkat(home->state_fd, MOUNT_POINTS, 0);
}

void private_home_note_mount_point(const struct private_home *home, const char *path)
{
    cleanup_fd int fd = fs_open(home->state_fd, MOUNT_POINTS, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd >= 0 && fs_write_fd(fd, path, strlen(path) + 1) < 0)
        errno = 0; /* an empty file stays behind */
}

int private_home_open(struct private_home *home, const struct places *places, struct error *err)
{
    *home = (struct private_home){ -1, -1 };
    cleanup_fd int folder_fd = places_make_state(places->repository_state, err);
    if (folder_fd < 0)
        return -1;
    home->state_fd = fs_open(folder_fd, "", O_RDONLY | O_DIRECTORY, 0);
    bool alone = flock(home->state_fd, LOCK_EX | LOCK_NB) == 0;
    if (!alone && flock(home->state_fd, LOCK_SH) < 0)
        return error_set(err, errno, "cannot lock '%s'", places->repository_state);

    cleanup_free char *path = view_private_home(places);
    home->fd = places_make_state(path, err);
    if (home->fd < 0)
        return -1;
    /* The last run may have taken its own rights away. */
    (void)chmod(fs_fd_link(home->fd).path, 0700);
    if (alone)
        remove_mount_points(home);
    if (alone && flock(home->state_fd, LOCK_SH) < 0)
        return error_set(err, errno, "cannot lock '%s'", places->repository_state);
    return 0;
}

void private_home_close(struct private_home *home)
{
    close_fd(&home->fd);
    close_fd(&home->state_fd);
}

int private_home_reset(const struct places *places, struct error *err)
{
    cleanup_fd int state_fd =
        fs_open(AT_FDCWD, places->repository_state, O_RDONLY | O_DIRECTORY, 0);
    if (state_fd >= 0 && flock(state_fd, LOCK_EX | LOCK_NB) < 0) {
        error_set(err, 0, "a run is using the private home");
        return error_hint(err, "'riegel runs' lists it, and 'riegel stop' ends it");
    }
    cleanup_free char *path = view_private_home(places);
    return fs_remove_tree(AT_FDCWD, path) < 0 ? error_set(err, errno, "cannot remove '%s'", path)
                                              : 0;
}
