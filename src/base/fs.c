/* File operations that a hostile folder cannot steer. */
#include "base/fs.h"

#include "base/doubt.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"

#include <linux/openat2.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define IOCTL_REFLINK _IOW(0x94, 9, int) /* FICLONE; <linux/fs.h> clashes with <sys/mount.h> */

enum { COPY_CHUNK = 64 * 1024, RENAME_RACE_RETRIES = 64 };

int fs_open_how(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve)
{
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .mode = creates ? mode : 0,
        .resolve = resolve,
    };
    /* A scoped lookup of ".." gives EAGAIN if anything on the machine is renamed meanwhile. */
    for (int tries = RENAME_RACE_RETRIES;; tries--) {
        int fd = (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || tries == 0)
            return doubt_note(fd, path);
    }
}

int fs_open(int dir_fd, const char *path, int flags, mode_t mode)
{
    uint64_t scope = *path == '/' ? 0 : RESOLVE_BENEATH;
    return fs_open_how(dir_fd, *path ? path : ".", flags, mode, scope | RESOLVE_NO_SYMLINKS);
}

int fs_open_regular(int dir_fd, const char *path)
{
    cleanup_fd int fd = fs_open(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    struct stat status;
    if (fd < 0 || doubt_note(fstat(fd, &status), path) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return take_fd(&fd);
}

int fs_open_parent(int dir_fd, const char *path, const char **name)
{
    *name = path_base(path);
    if (!**name || streq(*name, ".") || streq(*name, "..")) {
        errno = EINVAL;
        return -1;
    }
    cleanup_free char *parent = path_parent(path);
    return fs_open(dir_fd, parent, O_PATH | O_DIRECTORY, 0);
}

DIR *fs_open_dir(int dir_fd, const char *path)
{
    int fd = fs_open(dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (doubt_note(dir ? 0 : -1, path) < 0)
        close_fd(&fd);
    return dir;
}

struct dirent *fs_next_entry(DIR *dir)
{
    for (;;) {
        errno = 0;
        struct dirent *entry = readdir(dir);
        if (!entry) {
            doubt_note(-1, NULL);
            return NULL;
        }
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;
        if (entry->d_type != DT_UNKNOWN)
            return entry;
        struct stat status;
        if (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            entry->d_type = (unsigned char)IFTODT(status.st_mode);
            return entry;
        }
        if (errno != ENOENT)
            return NULL;
    }
}

int fs_make_dirs(int dir_fd, const char *path, mode_t mode)
{
    int whole_fd = fs_open(dir_fd, path, O_PATH | O_DIRECTORY, 0);
    if (whole_fd >= 0 || errno != ENOENT)
        return whole_fd;

    cleanup_fd int fd = fs_open(dir_fd, *path == '/' ? "/" : "", O_PATH | O_DIRECTORY, 0);
    cleanup_free char *names = xstrdup(path);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name && fd >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        cleanup_fd int parent_fd = take_fd(&fd);
        fd = fs_open(parent_fd, name, O_PATH | O_DIRECTORY, 0);
        if (fd < 0 && errno == ENOENT && (mkdirat(parent_fd, name, mode) == 0 || errno == EEXIST))
            fd = fs_open(parent_fd, name, O_PATH | O_DIRECTORY, 0);
    }
    return take_fd(&fd);
}

int fs_read_fd(int fd, struct buf *out)
{
    for (;;) {
        char chunk[16 * 1024];
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got <= 0)
            return doubt_note((int)got, NULL);
        buf_put(out, chunk, (size_t)got);
        if (out->overflow) {
            errno = EFBIG;
            return -1;
        }
    }
}

int fs_read(int dir_fd, const char *path, struct buf *out)
{
    cleanup_fd int fd = fs_open_regular(dir_fd, path);
    return fd < 0 ? -1 : fs_read_fd(fd, out);
}

int fs_read_trusted(const char *path, struct buf *out)
{
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return doubt_note(fd, path) < 0 ? -1 : fs_read_fd(fd, out);
}

int fs_write_fd(int fd, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, length - done));
        if (wrote < 0)
            return -1;
        done += (size_t)wrote;
    }
    return 0;
}

int fs_replace(int dir_fd, const char *path, const void *data, size_t length, mode_t mode)
{
    const char *name;
    cleanup_fd int parent_fd = fs_open_parent(dir_fd, path, &name);
    if (parent_fd < 0)
        return -1;
    char temporary[] = ".riegel-XXXXXXXXXXXXXXXX";
    random_hex(strchr(temporary, 'X'), 17);
    cleanup_fd int fd = fs_open(parent_fd, temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return -1;
    if (fs_write_fd(fd, data, length) == 0 && fchmod(fd, mode) == 0 &&
        renameat(parent_fd, temporary, parent_fd, name) == 0)
        return 0;
    int cause = errno;
    unlinkat(parent_fd, temporary, 0);
    errno = cause;
    return -1;
}

int fs_copy_fd(int from_fd, int to_fd)
{
    if (ioctl(to_fd, IOCTL_REFLINK, from_fd) == 0)
        return 0;
    /* Whatever stops copy_file_range, the plain loop goes on from there and reports it. */
    off_t offset = 0;
    while (copy_file_range(from_fd, &offset, to_fd, NULL, 1U << 30, 0) > 0)
        continue;
    cleanup_free char *chunk = xmalloc(COPY_CHUNK);
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(from_fd, chunk, COPY_CHUNK, offset));
        if (got <= 0)
            return (int)got;
        if (fs_write_fd(to_fd, chunk, (size_t)got) < 0)
            return -1;
        offset += got;
    }
}

int fs_memory_file(const char *name, const void *data, size_t length)
{
    cleanup_fd int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fs_write_fd(fd, data, length) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return -1;
    return take_fd(&fd);
}

/* Opens a folder that is about to be removed, giving its owner every right on it first. */
static DIR *open_doomed(int parent_fd, const char *name)
{
    cleanup_fd int fd = fs_open(parent_fd, name, O_PATH | O_DIRECTORY, 0);
    if (fd < 0)
        return NULL;
    (void)chmod(fs_fd_link(fd).path, 0700);
    return fs_open_dir(fd, "");
}

/* Removes one entry of the top folder. The folders within it move up into the top folder, so
 * that neither the stack nor the descriptor table grows with the depth of the tree. */
static int remove_entry(int top_fd, const char *name)
{
    if (unlinkat(top_fd, name, 0) == 0 || errno == ENOENT)
        return 0;
    cleanup_dir DIR *dir = errno == EISDIR ? open_doomed(top_fd, name) : NULL;
    if (!dir)
        return -1;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        if (unlinkat(dirfd(dir), entry->d_name, 0) == 0 || errno == ENOENT)
            continue;
        cleanup_dir DIR *inner = errno == EISDIR ? open_doomed(dirfd(dir), entry->d_name) : NULL;
        char moved[33];
        random_hex(moved, sizeof moved);
        if (!inner || renameat(dirfd(dir), entry->d_name, top_fd, moved) < 0)
            return -1;
    }
    return errno ? -1 : unlinkat(top_fd, name, AT_REMOVEDIR);
}

int fs_remove_tree(int dir_fd, const char *path)
{
    const char *name;
    cleanup_fd int parent_fd = fs_open_parent(dir_fd, path, &name);
    if (parent_fd >= 0 && unlinkat(parent_fd, name, 0) == 0)
        return 0;
    cleanup_dir DIR *top = errno == EISDIR ? open_doomed(parent_fd, name) : NULL;
    if (!top)
        return errno == ENOENT ? 0 : -1;
    for (bool found = true; found; rewinddir(top)) {
        found = false;
        for (const struct dirent *entry; (entry = fs_next_entry(top)); found = true)
            if (remove_entry(dirfd(top), entry->d_name) < 0)
                return -1;
    }
    return unlinkat(parent_fd, name, AT_REMOVEDIR);
}

struct fd_link fs_fd_link(int fd)
{
    struct fd_link link;
    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", fd);
    return link;
}

void fs_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}
