/* Sends a folder, or what has changed in it. */
#include "pod/parcel.h"

#include "base/fs.h"
#include "base/path.h"

#include <limits.h>

struct packing {
    struct parcel *parcel;
    bool returning;
    struct error *err;
};

/* A name on the way down. A folder is entered only once there is something to say about it. */
struct step {
    struct step *parent;
    const char *name, *path;
    unsigned depth;
    uint16_t mode;
    bool entered;
};

static int enter(struct packing *packing, struct step *folder);

/* `details` follow the name, and may be NULL. */
static int put(struct packing *packing, enum pod_frame type, const struct step *step,
               const struct buf *details)
{
    struct parcel *parcel = packing->parcel;
    if (enter(packing, step->parent) < 0)
        return -1;
    if (parcel->entries_left-- == 0)
        return parcel_too_large(packing->err);
    cleanup_buf struct buf body = BUF_INIT(POD_MAX_BODY);
    buf_put_string(&body, step->name);
    if (details)
        buf_put(&body, details->data, details->length);
    return line_put(parcel->line, type, &body, packing->err);
}

static int enter(struct packing *packing, struct step *folder)
{
    if (folder->entered)
        return 0;
    folder->entered = true;
    cleanup_buf struct buf details = BUF_INIT(sizeof folder->mode);
    buf_put_u16(&details, folder->mode);
    return put(packing, POD_ENTER, folder, &details);
}

static int leave(struct packing *packing, const struct step *folder)
{
    return folder->entered ? line_put(packing->parcel->line, POD_LEAVE, NULL, packing->err) : 0;
}

static int leave_out(struct packing *packing, const struct step *step, const char *why)
{
    parcel_leave_out(packing->parcel, step->path, why);
    cleanup_buf struct buf body = BUF_INIT(POD_MAX_BODY);
    buf_put_string(&body, step->path);
    buf_put_string(&body, why);
    return line_put(packing->parcel->line, POD_NOTE, &body, packing->err);
}

static int put_removal(struct packing *packing, struct step *folder, const char *name,
                       const struct parcel_entry *before)
{
    struct step step = { .parent = folder, .name = name, .mode = PARCEL_SAME_MODE };
    MAP_FOREACH (child, &before->children)
        if (put_removal(packing, &step, child->key, child->value) < 0)
            return -1;
    return leave(packing, &step) < 0 ? -1 : put(packing, POD_REMOVE, &step, NULL);
}

static int open_entry(const struct packing *packing, int dir_fd, const char *name, mode_t mode)
{
    mode_t needed = S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    if (packing->returning && (mode & needed) != needed &&
        fchmodat(dir_fd, name, (mode & ACCESSPERMS) | needed, 0) < 0)
        return -1;
    return openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static int put_file(struct packing *packing, int dir_fd, const struct step *step,
                    const struct stat *status)
{
    struct parcel *parcel = packing->parcel;
    if ((uint64_t)status->st_size > parcel->bytes_left)
        return packing->returning ? leave_out(packing, step, "it is too large")
                                  : parcel_too_large(packing->err);
    cleanup_fd int fd = open_entry(packing, dir_fd, step->name, status->st_mode);
    if (fd < 0)
        return leave_out(packing, step, strerror(errno));
    cleanup_buf struct buf details = BUF_INIT(POD_MAX_BODY);
    buf_put_u16(&details, step->mode);
    buf_put_u64(&details, (uint64_t)status->st_mtim.tv_sec);
    buf_put_u32(&details, (uint32_t)status->st_mtim.tv_nsec);
    if (put(packing, POD_FILE, step, &details) < 0)
        return -1;
    int result = line_put_data(parcel->line, fd, false, &parcel->bytes_left, packing->err);
    if (result > 0)
        return error_set(packing->err, errno, "cannot read '%s'", step->path);
    return result < 0 ? -1 : line_put(parcel->line, POD_END, NULL, packing->err);
}

static int put_link(struct packing *packing, int dir_fd, const struct step *step)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(dir_fd, step->name, target, sizeof target - 1);
    if (length < 0)
        return leave_out(packing, step, strerror(errno));
    cleanup_buf struct buf details = BUF_INIT(POD_MAX_BODY);
    buf_put_blob(&details, target, (size_t)length);
    return put(packing, POD_LINK, step, &details);
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_unchanged(const struct parcel_entry *before, const struct stat *now)
{
    return before && before->mode == now->st_mode && before->inode == now->st_ino &&
           before->size == now->st_size && same_time(before->modified, now->st_mtim) &&
           same_time(before->changed, now->st_ctim);
}

static int put_folder(struct packing *packing, int fd, struct step *folder,
                      const struct parcel_entry *before);

static int put_entry(struct packing *packing, int dir_fd, struct step *step,
                     struct parcel_entry *before)
{
    struct stat now;
    int found = fstatat(dir_fd, step->name, &now, AT_SYMLINK_NOFOLLOW);
    /* Sockets and pipes mean nothing on the other side. */
    if (found == 0 && !S_ISREG(now.st_mode) && !S_ISDIR(now.st_mode) && !S_ISLNK(now.st_mode))
        return 0;
    if (before)
        before->seen = true;
    if (found < 0)
        return leave_out(packing, step, strerror(errno));
    if (step->depth > PARCEL_MAX_DEPTH || strlen(step->path) >= PATH_MAX)
        return leave_out(packing, step, "its path is too long");
    if (before && S_ISDIR(before->mode) != S_ISDIR(now.st_mode) &&
        put_removal(packing, step->parent, step->name, take_ptr(&before)) < 0)
        return -1;

    step->mode = now.st_mode & ACCESSPERMS;
    if (!S_ISDIR(now.st_mode))
        return is_unchanged(before, &now) ? 0
               : S_ISLNK(now.st_mode)     ? put_link(packing, dir_fd, step)
                                          : put_file(packing, dir_fd, step, &now);
    cleanup_fd int fd = open_entry(packing, dir_fd, step->name, now.st_mode);
    if (fd < 0)
        return leave_out(packing, step, strerror(errno));
    if (before && before->mode == now.st_mode)
        step->mode = PARCEL_SAME_MODE;
    else if (enter(packing, step) < 0)
        return -1;
    return put_folder(packing, take_fd(&fd), step, before);
}

/* Takes fd. */
static int put_folder(struct packing *packing, int fd, struct step *folder,
                      const struct parcel_entry *before)
{
    static const struct map nothing;
    const struct map *children = before ? &before->children : &nothing;
    cleanup_dir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        close_fd(&fd);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *path = path_join(folder->path, entry->d_name);
        struct step step = { folder, entry->d_name, path, .depth = folder->depth + 1 };
        if (!map_has(packing->parcel->skipped, path) &&
            put_entry(packing, dirfd(dir), &step, map_get(children, step.name)) < 0)
            return -1;
    }
    if (!dir || errno)
        return error_set(packing->err, errno, "cannot list '%s'", folder->path);
    MAP_FOREACH (child, children)
        if (!((struct parcel_entry *)child->value)->seen &&
            put_removal(packing, folder, child->key, child->value) < 0)
            return -1;
    return folder->parent ? leave(packing, folder) : 0;
}

int parcel_pack(struct parcel *parcel, const char *root, struct parcel_entry *before,
                struct error *err)
{
    struct packing packing = { parcel, before != NULL, err };
    struct step top = { .path = root, .entered = true };
    struct stat status = { 0 };
    int fd = stat(root, &status) < 0 ? -1 : open_entry(&packing, AT_FDCWD, root, status.st_mode);
    if (put_folder(&packing, fd, &top, before) < 0)
        return -1;
    return line_send(parcel->line, POD_LEAVE, NULL, err);
}
