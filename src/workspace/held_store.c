/* Reads and writes the entries of the held store. */
#include "workspace/held_store.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <sha2.h>
#include <sys/file.h>

#define ENTRY "entry"
#define MAGIC "riegel held name\n"

enum { ENTRY_MAX = 2 * PATH_MAX };

void stored_close(struct stored *stored)
{
    close_fd(&stored->fd);
}

int held_lock(const struct held *held)
{
    return held->fd >= 0 && TEMP_FAILURE_RETRY(flock(held->fd, LOCK_EX)) == 0 ? held->fd : -1;
}

void held_unlock(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        flock(*fd, LOCK_UN);
    errno = saved;
}

static int load(const struct held *held, struct stored *stored, struct error *err)
{
    const char *key = stored->key.hex;
    cleanup_buf struct buf bytes = BUF_INIT(ENTRY_MAX);
    stored->fd = fs_open(held->fd, key, O_PATH | O_DIRECTORY, 0);
    if (stored->fd < 0 || fs_read(stored->fd, ENTRY, &bytes) < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot read '%s/%s'", held->path, key);
    struct cursor in = buf_cursor(&bytes);
    uint32_t format = 0;
    if (cursor_skip_text(&in, MAGIC) && cursor_get_u32(&in, &format) && format > HELD_FORMAT) {
        error_set(err, 0, "'%s/%s' has format %u, and this riegel reads up to %d", held->path, key,
                  format, HELD_FORMAT);
        return error_hint(err, "upgrade riegel");
    }
    if (format == 0 || !cursor_get_string(&in, stored->path, sizeof stored->path) ||
        !cursor_get_string(&in, stored->why, sizeof stored->why) ||
        !cursor_get_string(&in, stored->run, sizeof stored->run) ||
        !cursor_get_u32(&in, &stored->flags) || !cursor_get_u32(&in, &stored->depth) ||
        !cursor_get_string(&in, stored->base.hex, sizeof stored->base.hex)) {
        error_set(err, 0, "the held change in '%s/%s' is damaged", held->path, key);
        return error_hint(err, "save what you need from that folder, and remove it");
    }
    return 1;
}

int stored_find(const struct held *held, const char *path, struct stored *stored, struct error *err)
{
    stored->key = digest_of(path, strlen(path));
    if (*path != '/' || !text_copy(stored->path, sizeof stored->path, path))
        return error_set(err, EINVAL, "cannot hold '%s'", path);
    return held->fd < 0 ? 0 : load(held, stored, err);
}

int stored_begin(const struct held *held, struct stored *stored)
{
    close_fd(&stored->fd);
    if (stored_erase(held, stored) < 0)
        return -1;
    stored->fd = fs_make_dirs(held->fd, stored->key.hex, 0700);
    return stored->fd < 0 ? -1 : 0;
}

int stored_save(const struct stored *stored)
{
    cleanup_buf struct buf bytes = BUF_INIT(ENTRY_MAX);
    buf_put_text(&bytes, MAGIC);
    buf_put_u32(&bytes, HELD_FORMAT);
    buf_put_string(&bytes, stored->path);
    buf_put_string(&bytes, stored->why);
    buf_put_string(&bytes, stored->run);
    buf_put_u32(&bytes, stored->flags);
    buf_put_u32(&bytes, stored->depth);
    buf_put_string(&bytes, stored->base.hex);
    return fs_replace(stored->fd, ENTRY, bytes.data, bytes.length, 0600);
}

int stored_erase(const struct held *held, const struct stored *stored)
{
    /* Without its entry, what a crash leaves of the folder counts for nothing. */
    if (stored->fd >= 0 && unlinkat(stored->fd, ENTRY, 0) < 0 && errno != ENOENT)
        return -1;
    return fs_remove_tree(held->fd, stored->key.hex);
}

int stored_list(const struct held *held, struct strv *paths, struct error *err)
{
    if (held->fd < 0)
        return 0;
    cleanup_dir DIR *dir = fs_open_dir(held->fd, "");
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        STORED(stored);
        if (entry->d_type != DT_DIR ||
            !text_copy(stored.key.hex, sizeof stored.key.hex, entry->d_name))
            continue;
        int found = load(held, &stored, err);
        if (found < 0)
            return -1;
        if (found)
            strv_add(paths, stored.path);
    }
    if (errno)
        return error_set(err, errno, "cannot list '%s'", held->path);
    strv_sort(paths);
    return 0;
}

static bool is_placeholder(const struct stored *stored, int fd)
{
    struct stat status;
    return (stored->flags & HELD_HAS_PLACEHOLDER) && fstat(fd, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_size == 0;
}

int stored_open_original(const struct stored *stored)
{
    cleanup_fd int fd = fs_open(AT_FDCWD, stored->path, O_PATH | O_NOFOLLOW, 0);
    struct stat status;
    if (fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && !S_ISDIR(status.st_mode) &&
        !is_placeholder(stored, fd))
        return take_fd(&fd);
    errno = ENOENT;
    return stored->fd < 0 ? -1 : fs_open(stored->fd, HELD_ORIGINAL, O_PATH | O_NOFOLLOW, 0);
}

struct digest held_fingerprint(int fd)
{
    struct digest digest = { "" };
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return digest;
    uint8_t chunk[16 * 1024];
    const uint32_t kind = status.st_mode & (S_IFMT | S_IXUSR);
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)&kind, sizeof kind);
    ssize_t got = S_ISLNK(status.st_mode) ? readlinkat(fd, "", (char *)chunk, sizeof chunk) : 0;
    cleanup_fd int file_fd =
        S_ISREG(status.st_mode) ? open(fs_fd_link(fd).path, O_RDONLY | O_CLOEXEC) : -1;
    do
        SHA256Update(&context, chunk, got > 0 ? (size_t)got : 0);
    while (file_fd >= 0 && (got = read(file_fd, chunk, sizeof chunk)) > 0);
    /* What cannot be read equals nothing else. */
    if (got < 0 || (S_ISREG(status.st_mode) && file_fd < 0))
        SHA256Update(&context, (const uint8_t *)&status.st_ino, sizeof status.st_ino);
    SHA256End(&context, digest.hex);
    return digest;
}

static int copy_file(int from_fd, const struct stat *status, int dir_fd, const char *name)
{
    cleanup_fd int source_fd = open(fs_fd_link(from_fd).path, O_RDONLY | O_CLOEXEC);
    if (source_fd < 0)
        return -1;
    /* Where it can, the copy gets its name only once it is whole. */
    cleanup_fd int fd = openat(dir_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    bool named = fd < 0;
    if (named && (fd = fs_open(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600)) < 0)
        return -1;
    const struct timespec times[] = { status->st_atim, status->st_mtim };
    if (fs_copy_fd(source_fd, fd) == 0 && fchmod(fd, status->st_mode & ACCESSPERMS) == 0 &&
        futimens(fd, times) == 0)
        return named ? 0 : linkat(AT_FDCWD, fs_fd_link(fd).path, dir_fd, name, AT_SYMLINK_FOLLOW);
    int cause = errno;
    if (named)
        unlinkat(dir_fd, name, 0);
    errno = cause;
    return -1;
}

int held_copy(int from_fd, int dir_fd, const char *name)
{
    struct stat status;
    if (fstat(from_fd, &status) < 0)
        return -1;
    if (S_ISREG(status.st_mode))
        return copy_file(from_fd, &status, dir_fd, name);
    char text[PATH_MAX] = "";
    errno = EACCES;
    if (!S_ISLNK(status.st_mode) || readlinkat(from_fd, "", text, sizeof text - 1) < 0 ||
        symlinkat(text, dir_fd, name) < 0)
        return -1;
    const struct timespec times[] = { status.st_atim, status.st_mtim };
    return utimensat(dir_fd, name, times, AT_SYMLINK_NOFOLLOW);
}

bool stored_has_project(const struct stored *stored)
{
    cleanup_free char *folder = xstrdup(stored->path);
    char *slash;
    for (uint32_t i = 0; i < stored->depth && (slash = strrchr(folder, '/')) > folder; i++)
        *slash = '\0';
    cleanup_fd int fd = fs_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
    return fd >= 0 || errno == EACCES;
}

/* The cell may have left a folder unwritable. Its mode comes back at the end of the scope. */
struct opened_folder {
    int fd;
    mode_t mode; /* 0 if it was not changed */
};

static struct opened_folder open_for_change(int fd)
{
    struct stat status;
    bool changed = fd >= 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU &&
                   chmod(fs_fd_link(fd).path, status.st_mode | S_IRWXU) == 0;
    return (struct opened_folder){ fd, changed ? status.st_mode : 0 };
}

static void close_folder(struct opened_folder *folder)
{
    int saved = errno;
    if (folder->mode)
        (void)chmod(fs_fd_link(folder->fd).path, folder->mode);
    errno = saved;
    close_fd(&folder->fd);
}

/* Removes the empty folders, such as .vscode, that a run made only for held names. */
static void prune(const struct stored *stored, const struct timespec *since)
{
    cleanup_free char *path = xstrdup(stored->path);
    for (uint32_t level = 1; level < stored->depth; level++) {
        path[path_base(path) - path - 1] = '\0';
        const char *name;
        cleanup_fd int parent_fd = fs_open_parent(AT_FDCWD, path, &name);
        struct statx status;
        if (parent_fd < 0 ||
            statx(parent_fd, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0 ||
            !(status.stx_mask & STATX_BTIME) || status.stx_btime.tv_sec < since->tv_sec ||
            (status.stx_btime.tv_sec == since->tv_sec &&
             status.stx_btime.tv_nsec < since->tv_nsec) ||
            unlinkat(parent_fd, name, AT_REMOVEDIR) < 0)
            return;
    }
}

int stored_remove_placeholder(struct stored *stored, const struct timespec *prune_since)
{
    if (!(stored->flags & HELD_HAS_PLACEHOLDER))
        return 0;
    const char *name;
    cleanup(close_folder) struct opened_folder folder =
        open_for_change(fs_open_parent(AT_FDCWD, stored->path, &name));
    cleanup_fd int fd = folder.fd < 0 ? -1 : fs_open(folder.fd, name, O_PATH | O_NOFOLLOW, 0);
    if (fd < 0 && errno == EACCES)
        return -1;
    if (fd >= 0 && is_placeholder(stored, fd) && unlinkat(folder.fd, name, 0) < 0)
        return -1;
    if (prune_since)
        prune(stored, prune_since);
    stored->flags &= ~(uint32_t)HELD_HAS_PLACEHOLDER;
    return stored_save(stored);
}

int stored_restore_original(struct stored *stored)
{
    cleanup_fd int original_fd = fs_open(stored->fd, HELD_ORIGINAL, O_PATH | O_NOFOLLOW, 0);
    if (original_fd < 0)
        return errno == ENOENT ? 0 : -1;
    cleanup_free char *parent = path_parent(stored->path);
    const char *name = path_base(stored->path);
    cleanup(close_folder) struct opened_folder folder =
        open_for_change(fs_make_dirs(AT_FDCWD, parent, 0777));
    if (folder.fd < 0)
        return -1;
    /* An empty folder in its place gives way. A file is the user's, and newer. */
    if (unlinkat(folder.fd, name, AT_REMOVEDIR) < 0 && errno != ENOENT && errno != ENOTDIR)
        return -1;
    if (held_copy(original_fd, folder.fd, name) < 0 && errno != EEXIST)
        return -1;
    stored->flags &= ~(uint32_t)HELD_IS_JOURNALED;
    return stored_save(stored) < 0 ? -1 : unlinkat(stored->fd, HELD_ORIGINAL, 0);
}
