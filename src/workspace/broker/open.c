/* Opens files for writing. No inode that is handed out ever has a protected name on the host. */
#include "base/fs.h"
#include "trap/caller.h"
#include "workspace/broker/internal.h"

struct opening {
    int flags;
    mode_t mode;
};

static bool can_write(int flags)
{
    return (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
}

static int make_file(const struct place *place, const void *context)
{
    const struct opening *opening = context;
    return openat(place->at.dir_fd, place->at.name, opening->flags | O_EXCL | O_NOCTTY | O_CLOEXEC,
                  opening->mode);
}

/* Never waits, as an open of a FIFO or of a leased file would. */
static int open_existing(struct call *call, int dir_fd, const char *name, int flags, int extra,
                         struct file_state *state)
{
    flags &= ~(O_CREAT | O_EXCL | O_NOFOLLOW);
    cleanup_fd int fd = openat(dir_fd, name, flags | extra | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return (errno == ENXIO || errno == EAGAIN) && !(flags & O_NONBLOCK) ? CALL_WAIT : -errno;
    if (file_state_read(fd, "", state) < 0 ||
        (!(flags & O_NONBLOCK) && fcntl(fd, F_SETFL, flags) < 0))
        return -errno;
    if (!S_ISREG(state->mode) && !S_ISFIFO(state->mode))
        return CALL_AGAIN;
    call->result_fd = take_fd(&fd);
    return 0;
}

static int open_held(struct call *call, const struct place *place, const struct opening *opening)
{
    uint64_t mask = 0;
    if (!place->exists && (faccessat(place->at.dir_fd, ".", W_OK, AT_EACCESS) < 0 ||
                           caller_umask(call->trap, &mask) < 0))
        return -errno;
    cleanup_fd int fd = content_hold(call, place);
    if (fd < 0)
        return fd;
    struct file_state state;
    int result = open_existing(call, AT_FDCWD, fs_fd_link(fd).path, opening->flags, 0, &state);
    if (result == 0 && !place->exists && fchmod(call->result_fd, opening->mode & ~(mode_t)mask) < 0)
        return -errno;
    return result;
}

static int open_new(struct call *call, struct place *place, const struct opening *opening)
{
    if (!(opening->flags & O_CREAT))
        return -ENOENT;
    int result = place_admit(call, place, NAME_FILE, "create");
    if (result == 0)
        result = carry_plan_new_name(call, place);
    if (result == 0)
        result = carry_take(call);
    if (result != 0)
        return result;
    if (place_is_indirect(place))
        return open_held(call, place, opening);
    result =
        create_name(call, place, make_file, opening, &call->result_fd, can_write(opening->flags));
    call->made = result == 0 ? xstrdup(place->path) : NULL;
    return result == -EEXIST ? CALL_AGAIN : result;
}

static int open_ordinary(struct call *call, const struct place *place, int flags)
{
    struct broker *broker = call->broker;
    int wanted = W_OK | ((flags & O_ACCMODE) == O_WRONLY ? 0 : R_OK);
    if (faccessat(place->at.dir_fd, place->at.name, wanted, AT_EACCESS) < 0)
        return errno == ENOENT ? CALL_AGAIN : -errno;
    struct alteration change;
    struct file_state state;
    int result =
        change_begin(broker, place, flags & O_TRUNC ? CHANGE_WHOLE : CHANGE_WITHIN, &change);
    if (result != 0)
        return result;
    result = host_journaled(broker, place, journal_before_write(broker->journal, &change.at));
    if (result == 0)
        result = open_existing(call, place->at.dir_fd, place->at.name, flags, O_NOFOLLOW, &state);
    if (result == 0)
        change_made(broker, place, &state, can_write(flags) ? call->result_fd : -1);
    else
        change_end(broker, &change, place);
    return result;
}

static int open_place(struct call *call, struct place *place, const struct opening *opening)
{
    int flags = opening->flags;
    if (place->final_slash || (flags & O_DIRECTORY))
        return CALL_CONTINUE;
    if (!place->exists)
        return open_new(call, place, opening);
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    mode_t mode = place->status.stx_mode;
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if (S_ISFIFO(mode) ? !writes : !S_ISREG(mode))
        return CALL_CONTINUE;
    struct file_state state;
    if (!writes && !(flags & O_TRUNC))
        return open_existing(call, place->folder->view_fd, place->at.name, flags, O_NOFOLLOW,
                             &state);

    int result = place_admit(call, place, NAME_FILE, "write");
    if (result != 0)
        return result;
    if (place_is_indirect(place))
        return S_ISREG(mode) ? open_held(call, place, opening) : -EACCES;
    if (S_ISREG(mode))
        return open_ordinary(call, place, flags);
    return open_existing(call, place->at.dir_fd, place->at.name, flags, O_NOFOLLOW, &state);
}

int open_take_back(struct call *call)
{
    PLACE(place);
    int result = place_find_path(call->broker, call->made, &place);
    if (result == 0)
        result = place_admit(call, &place, NAME_FILE, "delete");
    bool untouched = result == 0 && place.exists && !place.status.stx_size &&
                     !place_is_indirect(&place) && journal_is_new(call->broker->journal, &place.at);
    return untouched ? change_unlink(call->broker, &place, 0) : result;
}

/* The file has no name, so nothing is judged or journaled until it gets one. */
static int open_unnamed(struct call *call, struct target target, const struct opening *opening)
{
    PLACE(place);
    int result = place_find_object(call, target, &place);
    if (result != 0)
        return result;
    if (place.covered || place.at.dir_fd < 0 || create_take_umask(call) != 0)
        return CALL_CONTINUE;
    call->result_fd = openat(place.at.dir_fd, *place.at.name ? place.at.name : ".",
                             opening->flags | O_NOFOLLOW | O_CLOEXEC, opening->mode);
    return call->result_fd < 0 ? -errno : 0;
}

int open_file(struct call *call, struct target target, int flags, mode_t mode)
{
    if (flags & O_PATH)
        return CALL_CONTINUE;
    struct opening opening = { flags, mode & (ACCESSPERMS | S_ISVTX) };
    call->close_on_exec = flags & O_CLOEXEC;
    target.follow = !(flags & O_NOFOLLOW) && !((flags & O_CREAT) && (flags & O_EXCL));
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return open_unnamed(call, target, &opening);
    PLACE(place);
    int result = place_find_name(call, target, &place);
    return result ? result : open_place(call, &place, &opening);
}

int open_and_truncate(struct call *call, struct target target, off_t length)
{
    PLACE(place);
    int result = length < 0 ? -EINVAL : place_find_object(call, target, &place);
    if (result != 0)
        return result;
    if (!S_ISREG(place.status.stx_mode))
        return S_ISDIR(place.status.stx_mode) ? -EISDIR : -EINVAL;
    struct opening opening = { .flags = O_WRONLY | (length ? 0 : O_TRUNC) };
    result = open_place(call, &place, &opening);
    cleanup_fd int fd = take_fd(&call->result_fd);
    if (result != 0)
        return result;
    return ftruncate(fd, length) < 0 ? -errno : 0;
}
