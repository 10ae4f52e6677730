/* Changes modes, owners, times and extended attributes, and answers access(). */
#include "base/fs.h"
#include "workspace/broker/internal.h"

#include <sys/xattr.h>

static int apply(int fd, const struct attribute_change *change)
{
    struct fd_link link = fs_fd_link(fd);
    switch (change->what) {
    case SET_MODE:
        return chmod(link.path, change->mode);
    case SET_OWNER:
        return fchownat(fd, "", change->owner, change->group, AT_EMPTY_PATH);
    case SET_TIMES:
        return utimensat(fd, "", change->times, AT_EMPTY_PATH);
    case SET_XATTR:
        return setxattr(link.path, change->name, change->value, change->size, change->flags);
    default:
        return removexattr(link.path, change->name);
    }
}

/* A mode must not hide a protected name from the host's programs, or open git's to other users. */
static bool keeps_guard(const struct place *place, mode_t mode)
{
    mode_t needed = S_ISDIR(place->status.stx_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    mode_t changed = mode ^ place->status.stx_mode;
    return !(changed & ~mode & needed) && !(place->verdict.in_git && (changed & mode & S_IWOTH));
}

static int check(struct call *call, const struct place *place,
                 const struct attribute_change *change)
{
    bool folder = S_ISDIR(place->status.stx_mode);
    bool guarded = folder ? place->verdict.guarded : place->verdict.class == NAME_GATED;
    /* An ACL is another way to set a mode. On this answer, programs fall back to chmod. */
    if (change->what >= SET_XATTR && (guarded || place_is_indirect(place)))
        return -EOPNOTSUPP;
    if (change->what != SET_MODE)
        return 0;
    if (!folder && (change->mode & S_ISGID))
        return -EPERM;
    if (guarded && !keeps_guard(place, change->mode))
        return host_deny(call->broker, place->path, &place->verdict, "change the mode");
    return 0;
}

static int change_on_host(struct broker *broker, const struct alteration *begun,
                          const struct attribute_change *change)
{
    const struct place *place = begun->place;
    int result =
        host_journaled(broker, place, journal_before_attributes(broker->journal, &begun->at));
    if (result != 0)
        return result;
    cleanup_fd int fd = fs_open(place->at.dir_fd, place->at.name, O_PATH | O_NOFOLLOW, 0);
    struct statx opened;
    if (fd >= 0 &&
        (file_look(fd, "", &opened) < 0 || ((opened.stx_mode ^ place->status.stx_mode) & S_IFMT)))
        return CALL_AGAIN;
    return fd < 0 || apply(fd, change) < 0 ? -errno : 0;
}

int attributes_change(struct call *call, struct target target,
                      const struct attribute_change *change)
{
    struct broker *broker = call->broker;
    call->never_ours = change->what == SET_MODE && (change->mode & S_ISGID);
    PLACE(place);
    int result = place_find_object(call, target, &place);
    if (result == 0)
        result = place_admit(call, &place, place_kind(&place), "change attributes");
    if (result == 0)
        result = check(call, &place, change);
    if (result != 0)
        return result;

    if (place.covered || (place.verdict.class == NAME_HELD && place_kind(&place) != NAME_FOLDER)) {
        cleanup_fd int fd = content_hold(call, &place);
        if (fd < 0)
            return fd;
        return apply(fd, change) < 0 ? -errno : 0;
    }
    /* A file with further links is replaced by a private copy, which would pass for the run's. */
    struct alteration begun;
    result = change_begin(broker, &place, place.status.stx_nlink > 1 ? CHANGE_WHOLE : CHANGE_AROUND,
                          &begun);
    if (result != 0)
        return result;
    result = change_on_host(broker, &begun, change);
    change_end(broker, &begun, &place);
    return result;
}

int attributes_check_access(struct call *call, struct target target, int mode)
{
    PLACE(place);
    int result = place_find_object(call, target, &place);
    if (result == 0)
        result = place_classify(call->broker, &place, place_kind(&place));
    if (result != 0)
        return result;
    if (place.verdict.class >= NAME_REFUSED)
        return -EACCES;
    if (place.covered)
        return ((place.status.stx_mode >> 6) & mode) == mode ? 0 : -EACCES;
    const char *name = *place.at.name ? place.at.name : ".";
    return faccessat(place.at.dir_fd, name, mode, AT_EACCESS | AT_SYMLINK_NOFOLLOW) < 0 ? -errno
                                                                                        : 0;
}
