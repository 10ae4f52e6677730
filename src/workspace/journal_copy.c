/* Copies a file's content and attributes. */
#include "workspace/journal_copy.h"

#include "base/fs.h"
#include "base/text.h"

#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

enum { CHUNK = 64 * 1024 };

struct blob_name copy_blob_name(uint64_t number)
{
    struct blob_name name;
    snprintf(name.text, sizeof name.text, "%llu", (unsigned long long)number);
    return name;
}

int copy_open(int dir_fd, const char *name)
{
    cleanup_fd int path_fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    struct fd_link link = fs_fd_link(path_fd);
    int fd = open(link.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 || errno != EACCES)
        return fd;
    if (chmod(link.path, status.st_mode | S_IRUSR) == 0) {
        fd = open(link.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (chmod(link.path, status.st_mode) < 0)
            close_fd(&fd);
    }
    errno = EACCES;
    return fd;
}

static int copy_range(int from_fd, int to_fd, off_t start, off_t end)
{
    off_t to = start;
    while (start < end &&
           copy_file_range(from_fd, &start, to_fd, &to, (size_t)(end - start), 0) > 0)
        continue;
    cleanup_free char *chunk = xmalloc(CHUNK);
    if (lseek(to_fd, start, SEEK_SET) < 0)
        return -1;
    while (start < end) {
        ssize_t got = pread(from_fd, chunk, CHUNK, start);
        if (got <= 0)
            return (int)got;
        if (fs_write_fd(to_fd, chunk, (size_t)got) < 0)
            return -1;
        start += got;
    }
    return 0;
}

int copy_content(int from_fd, int to_fd)
{
    struct stat status;
    if (fstat(from_fd, &status) < 0)
        return -1;
    if (status.st_size < status.st_blocks * 512 + CHUNK)
        return fs_copy_fd(from_fd, to_fd);
    for (off_t end = 0;;) {
        off_t start = lseek(from_fd, end, SEEK_DATA);
        if (start < 0)
            return errno == ENXIO ? ftruncate(to_fd, status.st_size) : -1;
        end = lseek(from_fd, start, SEEK_HOLE);
        if (end < 0 || copy_range(from_fd, to_fd, start, end) < 0)
            return -1;
    }
}

int copy_to_journal(int from_fd, int journal_fd, const char *path)
{
    cleanup_fd int fd =
        openat(journal_fd, "part", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && fchmod(fd, 0600) == 0 && copy_content(from_fd, fd) == 0 &&
        renameat(journal_fd, "part", journal_fd, path) == 0) {
        /* Else the copy could reach the disk half a minute after the change that it is to undo. */
        (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        return 0;
    }
    int cause = errno;
    unlinkat(journal_fd, "part", 0);
    errno = cause;
    return -1;
}

int copy_to_blob(int from_fd, int journal_fd, uint64_t number)
{
    return copy_to_journal(from_fd, journal_fd, copy_blob_name(number).text);
}

/* The others belong to the system or to an overlay, and are not the user's to carry around. */
static bool is_kept(const char *name)
{
    return (starts_with(name, "user.") && !starts_with(name, "user.overlay.")) ||
           starts_with(name, "system.posix_acl_");
}

/* `path` may be a magic link, so these follow it; the caller has ruled out a symlink. */
static void list_xattrs(const char *path, struct buf *names)
{
    ssize_t size = listxattr(path, NULL, 0);
    char *space = size > 0 ? (char *)buf_extend(names, (size_t)size) : NULL;
    size = space ? listxattr(path, space, (size_t)size) : 0;
    buf_truncate(names, size > 0 ? (size_t)size : 0);
}

/* Those in "user." can be read only while the file can. */
static ssize_t read_xattr(const char *path, const char *name, char *value)
{
    struct stat status;
    ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);
    if (size >= 0 || errno != EACCES || stat(path, &status) < 0 ||
        chmod(path, status.st_mode | S_IRUSR) < 0)
        return size;
    size = getxattr(path, name, value, XATTR_SIZE_MAX);
    return chmod(path, status.st_mode) < 0 ? -1 : size;
}

static void read_xattrs(const char *path, struct buf *out)
{
    cleanup_buf struct buf names = BUF_INIT(XATTR_LIST_MAX);
    list_xattrs(path, &names);
    struct cursor in = buf_cursor(&names);
    for (struct cursor part; cursor_get_until(&in, '\0', &part);) {
        const char *name = (const char *)part.at;
        cleanup_free char *value = is_kept(name) ? xmalloc(XATTR_SIZE_MAX) : NULL;
        ssize_t size = value ? read_xattr(path, name, value) : -1;
        if (size >= 0) {
            buf_put_string(out, name);
            buf_put_blob(out, value, (size_t)size);
        }
    }
}

int copy_describe(int dir_fd, const char *name, struct file_version *version, struct buf *space)
{
    buf_reset(space);
    if (S_ISLNK(version->state.mode)) {
        char text[PATH_MAX];
        ssize_t length = readlinkat(dir_fd, name, text, sizeof text);
        if (length < 0)
            return -1;
        buf_put(space, text, (size_t)length);
        version->link_text = buf_cursor(space);
        return 0;
    }
    /* Few files have any, which one call can tell. */
    char path[sizeof(struct fd_link) + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", fs_fd_link(dir_fd).path, name);
    if (*name && llistxattr(path, NULL, 0) == 0) {
        version->xattrs = buf_cursor(space);
        return 0;
    }
    cleanup_fd int fd = *name ? openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (*name && fd < 0)
        return -1;
    read_xattrs(fs_fd_link(*name ? fd : dir_fd).path, space);
    version->xattrs = buf_cursor(space);
    errno = E2BIG;
    return space->overflow ? -1 : 0;
}

static void write_xattrs(const char *path, struct cursor wanted)
{
    cleanup_buf struct buf names = BUF_INIT(XATTR_LIST_MAX);
    list_xattrs(path, &names);
    if (!names.length && !wanted.left)
        return;
    struct stat status;
    /* Those in "user." can be written only while the file can. */
    if (stat(path, &status) == 0 && !(status.st_mode & S_IWUSR))
        (void)chmod(path, status.st_mode | S_IWUSR);
    struct cursor in = buf_cursor(&names);
    for (struct cursor part; cursor_get_until(&in, '\0', &part);)
        if (is_kept((const char *)part.at))
            removexattr(path, (const char *)part.at);
    /* Twice, because an access list among them takes the right to write away again. */
    for (int lists = 0; lists < 2; lists++) {
        char name[XATTR_NAME_MAX + 1];
        in = wanted;
        for (struct cursor value;
             cursor_get_string(&in, name, sizeof name) && cursor_get_blob(&in, &value);)
            if (is_kept(name) && starts_with(name, "system.") == lists)
                setxattr(path, name, value.at, value.left, 0);
    }
}

int copy_attributes(int fd, const struct file_version *version)
{
    const struct file_state *state = &version->state;
    struct fd_link link = fs_fd_link(fd);
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -1;
    uid_t uid = state->uid == COPY_UNKNOWN_ID ? status.st_uid : state->uid;
    gid_t gid = state->gid == COPY_UNKNOWN_ID ? status.st_gid : state->gid;
    bool owned = (uid == status.st_uid && gid == status.st_gid) ||
                 fchownat(fd, "", uid, gid, AT_EMPTY_PATH) == 0;
    if (!S_ISLNK(status.st_mode)) {
        bool keeps_ids = S_ISDIR(status.st_mode) ||
                         (owned && state->uid != COPY_UNKNOWN_ID && state->gid != COPY_UNKNOWN_ID);
        write_xattrs(link.path, version->xattrs);
        if (chmod(link.path, state->mode & (keeps_ids ? 07777 : 01777)) < 0)
            return -1;
    }
    const struct timespec times[] = { state->accessed, state->modified };
    return utimensat(AT_FDCWD, link.path, times, 0);
}
