/* Writes a parcel into a folder. */
#include "pod/parcel.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>

struct unpacking {
    struct parcel *parcel;
    char temporary[32]; /* the name of each entry until it is whole */
    bool failed;
    struct error failure; /* the first */
    struct error *err;
};

struct folder {
    int fd; /* -1: what it would hold is read and dropped */
    const char *path;
    unsigned depth;
    struct parcel_entry *after; /* or NULL */
};

/* One entry's place. Its folder's descriptor is -1 if it is not to be written. */
struct place {
    struct folder in;
    const char *name, *path;
};

static void note_failure(struct unpacking *unpacking, const char *path)
{
    if (!unpacking->failed)
        error_format(&unpacking->failure, errno, "cannot write '%s'", path);
    unpacking->failed = true;
}

static struct parcel_entry *remember(const struct place *place)
{
    struct stat now;
    if (!place->in.after || fstatat(place->in.fd, place->name, &now, AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    struct map_entry *slot =
        map_insert(&place->in.after->children, place->name, strlen(place->name));
    struct parcel_entry *entry = slot->value = slot->value ?: xcalloc(1, sizeof *entry);
    *entry = (struct parcel_entry){ now.st_mode, now.st_ino,  now.st_size,
                                    now.st_mtim, now.st_ctim, .children = entry->children };
    return entry;
}

/* Gives the temporary entry its name, if it is whole. */
static void publish(struct unpacking *unpacking, const struct place *place, bool whole)
{
    int fd = place->in.fd;
    if (fd < 0)
        return;
    if (whole && renameat(fd, unpacking->temporary, fd, place->name) == 0) {
        remember(place);
        return;
    }
    note_failure(unpacking, place->path);
    unlinkat(fd, unpacking->temporary, 0);
}

/* Returns 0, -1, or the errno of a write that failed. */
static int take_content(struct unpacking *unpacking, int fd)
{
    struct parcel *parcel = unpacking->parcel;
    struct cursor body;
    int type;
    int cause = 0;
    while ((type = line_receive(parcel->line, &body, unpacking->err)) == POD_DATA && body.left) {
        if (body.left > parcel->bytes_left)
            return parcel_too_large(unpacking->err);
        parcel->bytes_left -= body.left;
        if (fd >= 0 && !cause && fs_write_fd(fd, body.at, body.left) < 0)
            cause = errno;
    }
    return type < 0 ? -1 : type == POD_END ? cause : line_malformed(unpacking->err);
}

static int take_file(struct unpacking *unpacking, const struct place *place, struct cursor details)
{
    uint16_t mode;
    uint64_t seconds;
    uint32_t nanoseconds;
    if (!cursor_get_u16(&details, &mode) || mode > ACCESSPERMS ||
        !cursor_get_u64(&details, &seconds) || !cursor_get_u32(&details, &nanoseconds) ||
        nanoseconds >= 1000000000)
        return line_malformed(unpacking->err);
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { (time_t)seconds, nanoseconds } };
    cleanup_fd int fd = place->in.fd < 0 ? -1
                                         : openat(place->in.fd, unpacking->temporary,
                                                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int cause = fd < 0 ? errno : 0;
    int result = take_content(unpacking, fd);
    errno = result > 0 ? result : cause;
    publish(unpacking, place,
            fd >= 0 && result == 0 && fchmod(fd, mode) == 0 && futimens(fd, times) == 0);
    return result < 0 ? -1 : 0;
}

static int take_link(struct unpacking *unpacking, const struct place *place, struct cursor details)
{
    char target[PATH_MAX];
    if (!cursor_get_string(&details, target, sizeof target))
        return line_malformed(unpacking->err);
    publish(unpacking, place,
            place->in.fd >= 0 && symlinkat(target, place->in.fd, unpacking->temporary) == 0);
    return 0;
}

/* A folder stays if it holds what the sender never had, such as a hidden file. */
static void take_removal(struct unpacking *unpacking, const struct place *place)
{
    int fd = place->in.fd;
    if (fd >= 0 && unlinkat(fd, place->name, 0) < 0 &&
        (errno != EISDIR || unlinkat(fd, place->name, AT_REMOVEDIR) < 0) && errno != ENOENT &&
        errno != ENOTEMPTY)
        note_failure(unpacking, place->path);
}

/* Makes it if need be, and lets its owner in. Sets the mode that it had. */
static int open_folder(int dir_fd, const char *name, mode_t *mode)
{
    struct stat status;
    if ((mkdirat(dir_fd, name, S_IRWXU) < 0 && errno != EEXIST) ||
        fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    *mode = status.st_mode & ALLPERMS;
    if (S_ISDIR(status.st_mode) && (*mode & S_IRWXU) != S_IRWXU &&
        fchmodat(dir_fd, name, *mode | S_IRWXU, 0) < 0)
        return -1;
    return openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int take_entries(struct unpacking *unpacking, const struct folder *folder);

static int take_folder(struct unpacking *unpacking, const struct place *place,
                       struct cursor details)
{
    uint16_t wanted;
    if (!cursor_get_u16(&details, &wanted) || (wanted > ACCESSPERMS && wanted != PARCEL_SAME_MODE))
        return line_malformed(unpacking->err);
    mode_t mode = 0;
    cleanup_fd int fd = place->in.fd < 0 ? -1 : open_folder(place->in.fd, place->name, &mode);
    if (fd < 0 && place->in.fd >= 0)
        note_failure(unpacking, place->path);
    const struct folder folder = { fd, place->path, place->in.depth + 1,
                                   fd < 0 ? NULL : remember(place) };
    int result = take_entries(unpacking, &folder);
    if (fd < 0)
        return result;
    if ((wanted != PARCEL_SAME_MODE || (mode & S_IRWXU) != S_IRWXU) &&
        fchmod(fd, wanted == PARCEL_SAME_MODE ? mode : wanted) < 0)
        note_failure(unpacking, place->path);
    remember(place);
    return result;
}

static int take_entry(struct unpacking *unpacking, const struct folder *folder, int type,
                      struct cursor body)
{
    char name[NAME_MAX + 1];
    if (!cursor_get_string(&body, name, sizeof name) || !*name || strchr(name, '/') ||
        streq(name, ".") || streq(name, "..") || folder->depth >= PARCEL_MAX_DEPTH)
        return line_malformed(unpacking->err);
    cleanup_free char *path = path_join(folder->path, name);
    struct place place = { *folder, name, path };
    if (map_has(unpacking->parcel->skipped, path)) {
        parcel_leave_out(unpacking->parcel, path, "it is hidden");
        place.in.fd = -1;
    }
    switch (type) {
    case POD_ENTER:
        return take_folder(unpacking, &place, body);
    case POD_FILE:
        return take_file(unpacking, &place, body);
    case POD_LINK:
        return take_link(unpacking, &place, body);
    case POD_REMOVE:
        take_removal(unpacking, &place);
        return 0;
    default:
        return line_malformed(unpacking->err);
    }
}

static int take_note(struct unpacking *unpacking, struct cursor body)
{
    cleanup_free char *path = NULL;
    cleanup_free char *why = NULL;
    if (!cursor_dup_string(&body, &path) || !cursor_dup_string(&body, &why))
        return line_malformed(unpacking->err);
    parcel_leave_out(unpacking->parcel, path, why);
    unpacking->parcel->unsent++;
    return 0;
}

static int take_entries(struct unpacking *unpacking, const struct folder *folder)
{
    struct parcel *parcel = unpacking->parcel;
    struct cursor body;
    for (int type; (type = line_receive(parcel->line, &body, unpacking->err)) != POD_LEAVE;) {
        if (type < 0)
            return -1;
        if (parcel->entries_left-- == 0)
            return parcel_too_large(unpacking->err);
        if ((type == POD_NOTE ? take_note(unpacking, body)
                              : take_entry(unpacking, folder, type, body)) < 0)
            return -1;
    }
    return 0;
}

int parcel_unpack(struct parcel *parcel, const char *root, struct parcel_entry *after,
                  struct error *err)
{
    struct unpacking unpacking = { parcel, ".riegel-", .err = err };
    size_t prefix = strlen(unpacking.temporary);
    random_hex(unpacking.temporary + prefix, sizeof unpacking.temporary - prefix);
    cleanup_fd int fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot open '%s'", root);
    if (take_entries(&unpacking, &(struct folder){ fd, root, 0, after }) < 0)
        return -1;
    if (unpacking.failed)
        *err = unpacking.failure;
    return unpacking.failed;
}
