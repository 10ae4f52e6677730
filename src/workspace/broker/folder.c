/* Finds a folder's real path and its twin on the writable mount, and remembers both. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/broker/internal.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

int file_look(int dir_fd, const char *name, struct statx *status)
{
    return statx(dir_fd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, FILE_FACTS, status);
}

bool file_is_same(const struct statx *a, const struct statx *b)
{
    return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
           a->stx_dev_minor == b->stx_dev_minor;
}

bool file_is_on_writable_mount(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && !(system.f_flags & ST_RDONLY);
}

bool file_path(const struct broker *broker, int fd, char path[PATH_MAX])
{
    char number[16];
    snprintf(number, sizeof number, "%d", fd);
    ssize_t length = readlinkat(broker->own_fds_fd, number, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return *path == '/' && length < PATH_MAX - 1;
}

const char *folder_root_of(const struct broker *broker, const char *path, enum journal_root *root)
{
    for (*root = 0; *root < JOURNAL_ROOTS; (*root)++) {
        const char *top = broker->roots[*root].path;
        const char *below = top ? path_below(path, top) : NULL;
        if (below)
            return below;
    }
    return NULL;
}

int file_open(const struct broker *broker, const char *path, int flags)
{
    enum journal_root root;
    const char *below = folder_root_of(broker, path, &root);
    errno = ENOENT;
    return below ? fs_open(broker->roots[root].view_fd, below, flags, 0) : -1;
}

void folder_release(struct folder *folder)
{
    if (!folder || --folder->users > 0)
        return;
    close_fd(&folder->view_fd);
    close_fd(&folder->host_fd);
    free(folder->path);
    free(folder);
}

static struct folder **slot_of(struct broker *broker, const struct statx *identity)
{
    struct rlimit limit;
    if (!broker->folder_slots) {
        rlim_t room = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 16 + 1 : 1;
        broker->folder_slots = MIN(room, ARRAY_SIZE(broker->folders));
    }
    /* File systems space the numbers of folders evenly; the multiplication scatters them. */
    return &broker
                ->folders[(identity->stx_ino * 0x9e3779b97f4a7c15ULL >> 32) % broker->folder_slots];
}

/* While the folder is open here, no other can have its inode number. */
struct folder *folder_recall(struct broker *broker, const struct statx *identity)
{
    struct folder *folder = *slot_of(broker, identity);
    if (!folder || !file_is_same(&folder->identity, identity) ||
        folder->identity.stx_mnt_id != identity->stx_mnt_id || identity->stx_nlink == 0)
        return NULL;
    char path[PATH_MAX];
    if (folder->turn != broker->turns &&
        (!file_path(broker, folder->view_fd, path) || !streq(path, folder->path)))
        return NULL;
    folder->turn = broker->turns;
    folder->users++;
    return folder;
}

void folder_forget(struct broker *broker, const struct statx *identity)
{
    struct folder **slot = slot_of(broker, identity);
    if (*slot && file_is_same(&(*slot)->identity, identity))
        folder_release(take_ptr(slot));
}

int folder_find(struct broker *broker, int fd, struct folder **folder)
{
    struct statx view;
    if (file_look(fd, "", &view) < 0 || !S_ISDIR(view.stx_mode))
        return CALL_CONTINUE;
    if ((*folder = folder_recall(broker, &view)))
        return 0;
    char path[PATH_MAX];
    enum journal_root root;
    const char *below = file_path(broker, fd, path) ? folder_root_of(broker, path, &root) : NULL;
    if (!below || file_is_on_writable_mount(fd))
        return CALL_CONTINUE;
    if (view.stx_nlink == 0)
        return -ENOENT;

    /* Opened afresh, because a duplicate of the caller's descriptor would keep its locks alive. */
    cleanup_fd int view_fd = openat(fd, ".", O_PATH | O_CLOEXEC);
    cleanup_fd int host_fd =
        view_fd < 0 ? -1 : fs_open(broker->roots[root].host_fd, below, O_PATH, 0);
    struct statx host;
    if (view_fd < 0 || (host_fd < 0 && errno == EMFILE))
        return -errno;
    if (host_fd >= 0 && (file_look(host_fd, "", &host) < 0 || !file_is_same(&view, &host)))
        close_fd(&host_fd);
    *folder = xmalloc(sizeof **folder);
    **folder = (struct folder){
        .users = 1,
        .path = xstrdup(path),
        .turn = broker->turns,
        .root = root,
        .identity = view,
        .state = file_state_of(&view),
        .view_fd = take_fd(&view_fd),
        .host_fd = take_fd(&host_fd),
    };
    if ((*folder)->host_fd >= 0) {
        folder_release(*slot_of(broker, &view));
        *slot_of(broker, &view) = *folder;
        (*folder)->users++;
    }
    return 0;
}
