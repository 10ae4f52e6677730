/* Puts a finished record on the disk, so that its journal outlives a power cut. */
#include "record/sync.h"

#include "base/fs.h"

#include <sys/stat.h>

/* Each file costs a flush of the disk's cache. For more, the whole file system is cheaper. */
enum { MAX_FILES = 64 };

struct batch {
    time_t since;
    int fds[MAX_FILES];
    size_t count;
};

static void batch_free(struct batch *batch)
{
    while (batch->count)
        close_fd(&batch->fds[--batch->count]);
}

/* Takes fd. All are written first, so that the file system commits once. */
static bool add(struct batch *batch, int fd)
{
    if (fd < 0 || batch->count == MAX_FILES) {
        close_fd(&fd);
        return false;
    }
    (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    batch->fds[batch->count++] = fd;
    return true;
}

/* An older file was moved here from the workspace, and is as safe as it was there. */
static bool add_folder(struct batch *batch, int record_fd, const char *path)
{
    cleanup_dir DIR *dir = fs_open_dir(record_fd, path);
    if (!dir)
        return errno == ENOENT;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        struct stat status;
        if (entry->d_type == DT_REG &&
            fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime >= batch->since &&
            !add(batch, fs_open_regular(dirfd(dir), entry->d_name)))
            return false;
    }
    return add(batch, fcntl(dirfd(dir), F_DUPFD_CLOEXEC, 0));
}

int record_sync(int record_fd)
{
    struct stat start;
    if (faccessat(record_fd, "journal/log", F_OK, 0) < 0 ||
        fstatat(record_fd, "run.json", &start, 0) < 0)
        return 0;
    cleanup(batch_free) struct batch batch = { .since = start.st_mtime - 1 };
    if (!add(&batch, openat(record_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)))
        return -1;
    if (!add_folder(&batch, record_fd, "") || !add_folder(&batch, record_fd, "journal") ||
        !add_folder(&batch, record_fd, "journal/rescued"))
        return syncfs(batch.fds[0]);
    for (size_t i = batch.count; i-- > 0;)
        if (fsync(batch.fds[i]) < 0 && errno != EINVAL)
            return -1;
    return 0;
}
