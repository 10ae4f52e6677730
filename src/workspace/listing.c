/* Lists folders for the scans of a workspace, and remembers the listings. */
#include "workspace/listing.h"

#include "base/fs.h"
#include "base/path.h"

#define MAGIC "riegel listings 1\n"

enum { NANOSECONDS = 1000000000, COARSE_TIME_SECONDS = 2, FEW_FOLDERS = 8, SMALL_FOLDER = 4096 };

void listings_load(struct listings *listings, const char *file, const char *signature)
{
    listings->old = listings->new = BUF_INIT(LISTING_MAX_BYTES);
    clock_gettime(CLOCK_REALTIME_COARSE, &listings->began);
    buf_printf(&listings->new, MAGIC "%s\n", signature);
    if (fs_read(AT_FDCWD, file, &listings->old) < 0)
        return;
    struct cursor in = buf_cursor(&listings->old);
    if (!cursor_skip_text(&in, buf_text(&listings->new)))
        return;
    for (struct cursor folder, record; cursor_get_blob(&in, &folder);) {
        const uint8_t *start = in.at;
        if (cursor_get_blob(&in, &record))
            map_insert(&listings->index, folder.at, folder.left)->value = (void *)start;
    }
}

void listings_save(const struct listings *listings, const char *file)
{
    if (!listings->changed || listings->new.overflow)
        return;
    cleanup_free char *folder = path_parent(file);
    cleanup_fd int fd = fs_make_dirs(AT_FDCWD, folder, 0700);
    int saved = fs_replace(fd, path_base(file), listings->new.data, listings->new.length, 0600);
    (void)saved;
}

void listings_free(struct listings *listings)
{
    buf_free(&listings->old);
    buf_free(&listings->new);
    map_free(&listings->index);
}

/* What tells one state of a folder from another. */
struct stamp {
    uint64_t device, inode;
    int64_t seconds, nanoseconds;
};

static bool recall(const struct listings *listings, const char *path, const struct stamp *stamp,
                   struct buf *names)
{
    const uint8_t *start = map_get(&listings->index, path);
    if (!start)
        return false;
    struct cursor in =
        cursor_of(start, listings->old.length - (size_t)(start - listings->old.data));
    struct cursor record;
    struct stamp old;
    if (!cursor_get_blob(&in, &record) || !cursor_get(&record, &old, sizeof old) ||
        memcmp(&old, stamp, sizeof old) != 0)
        return false;
    buf_put(names, record.at, record.left);
    return true;
}

/* A folder that changed in the present tick of the clock could change again under the same time. */
static bool has_settled(const struct listings *listings, const struct stamp *stamp)
{
    int64_t changed = stamp->seconds * NANOSECONDS + stamp->nanoseconds;
    bool coarse = stamp->nanoseconds % (NANOSECONDS / 1000) == 0;
    int64_t began = (int64_t)listings->began.tv_sec * NANOSECONDS + listings->began.tv_nsec;
    return changed + (coarse ? (int64_t)COARSE_TIME_SECONDS * NANOSECONDS : 0) < began;
}

static int read_folder(const struct listings *listings, int root_fd, const char *below,
                       const char *path, struct buf *names)
{
    cleanup_dir DIR *dir = fs_open_dir(root_fd, below);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        if (entry->d_type != DT_DIR &&
            !listings->keep(listings->context, path, entry->d_name, entry->d_type == DT_LNK))
            continue;
        buf_put_u8(names, entry->d_type);
        buf_put(names, entry->d_name, strlen(entry->d_name) + 1);
    }
    if (names->overflow)
        errno = EFBIG;
    return errno ? -1 : 0;
}

int listings_get(struct listings *listings, int root_fd, const char *below, const char *path,
                 struct buf *names)
{
    struct stat status;
    if (fstatat(root_fd, below, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
        return -1;
    const struct stamp stamp = { status.st_dev, status.st_ino, status.st_ctim.tv_sec,
                                 status.st_ctim.tv_nsec };
    if (!recall(listings, path, &stamp, names)) {
        if (read_folder(listings, root_fd, below, path, names) < 0)
            return -1;
        if (!has_settled(listings, &stamp))
            return 0;
        /* Saving costs more than reading a small folder again. */
        listings->changed |= ++listings->read_count > FEW_FOLDERS || status.st_size > SMALL_FOLDER;
    }
    buf_put_string(&listings->new, path);
    buf_put_u32(&listings->new, (uint32_t)(sizeof stamp + names->length));
    buf_put(&listings->new, &stamp, sizeof stamp);
    buf_put(&listings->new, buf_text(names), names->length);
    return 0;
}
