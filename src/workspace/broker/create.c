/* Makes new names: folders, special files, symlinks, hard links and sockets. */
#include "base/fs.h"
#include "base/text.h"
#include "trap/caller.h"
#include "trap/resolve.h"
#include "workspace/broker/internal.h"

#include <sys/socket.h>
#include <sys/un.h>

/* The kernel applies the mask, because a default ACL overrides it. */
int create_take_umask(struct call *call)
{
    uint64_t mask = 0;
    if (call->trap && caller_umask(call->trap, &mask) < 0)
        return -errno;
    if (call->broker->mask != mask)
        umask(call->broker->mask = (mode_t)mask);
    return 0;
}

int create_name(struct call *call, const struct place *place, maker *make, const void *context,
                int *fd, bool writes)
{
    struct broker *broker = call->broker;
    struct alteration change;
    int result = create_take_umask(call);
    if (result == 0)
        result = change_begin(broker, place, CHANGE_AROUND, &change);
    if (result == 0)
        result = host_journaled(broker, place, journal_before_create(broker->journal, &change.at));
    if (result != 0)
        return result;
    int made = make(place, context);
    result = made < 0 ? -errno : 0;
    change_made(broker, place,
                journal_created(broker->journal, &place->at, made >= 0, fd ? made : -1),
                writes ? made : -1);
    if (fd)
        *fd = made;
    return result;
}

static int find_free_name(struct call *call, struct target target, bool folder, struct place *place)
{
    int result = place_find_name(call, target, place);
    if (result != 0)
        return result;
    if (place->exists)
        return -EEXIST;
    return place->final_slash && !folder ? -ENOENT : 0;
}

static int prepare(struct call *call, struct place *place, enum name_kind kind)
{
    int result = place_admit(call, place, kind, "create");
    if (result == 0)
        result = carry_plan_new_name(call, place);
    return result ? result : carry_take(call);
}

static int make_folder(const struct place *place, const void *mode)
{
    return mkdirat(place->at.dir_fd, place->at.name, *(const mode_t *)mode);
}

int create_folder(struct call *call, struct target target, mode_t mode)
{
    PLACE(place);
    int result = find_free_name(call, target, true, &place);
    if (result == 0)
        result = prepare(call, &place, NAME_FOLDER);
    return result ? result : create_name(call, &place, make_folder, &mode, NULL, false);
}

/* A FIFO or socket at a protected name would make a program on the host wait, or talk to the cell.
 */
static int prepare_special(struct call *call, struct place *place)
{
    int result = prepare(call, place, NAME_FILE);
    if (result == 0 && place_is_indirect(place))
        return host_deny(call->broker, place->path, &place->verdict, "create a special file");
    return result;
}

static int make_node(const struct place *place, const void *mode)
{
    return mknodat(place->at.dir_fd, place->at.name, *(const mode_t *)mode, 0);
}

int create_node(struct call *call, struct target target, mode_t mode)
{
    PLACE(place);
    mode &= ~(mode_t)(S_ISUID | S_ISGID);
    int result = find_free_name(call, target, false, &place);
    if (result == 0 && (S_ISCHR(mode) || S_ISBLK(mode)))
        return -EPERM;
    if (result == 0)
        result = prepare_special(call, &place);
    return result ? result : create_name(call, &place, make_node, &mode, NULL, false);
}

static int make_symlink(const struct place *place, const void *text)
{
    return symlinkat(text, place->at.dir_fd, place->at.name);
}

int create_symlink(struct call *call, const char *text, struct target target)
{
    PLACE(place);
    int result = *text ? find_free_name(call, target, false, &place) : -ENOENT;
    if (result != 0)
        return result;
    result = prepare(call, &place, place_kind_of_link(place.at.name, text));
    if (result != 0)
        return result;
    if (place_is_indirect(&place))
        return content_put_symlink(call, &place, text);
    return create_name(call, &place, make_symlink, text, NULL, false);
}

/* Links an ordinary file, which has a name unless `from` is NULL. */
static int link_ordinary(struct call *call, const struct place *from, int unnamed_fd,
                         const struct place *to)
{
    struct broker *broker = call->broker;
    struct alteration source;
    int result = from ? change_begin(broker, from, CHANGE_AROUND, &source) : 0;
    if (result == 0)
        result = host_journaled(
            broker, to, journal_before_link(broker->journal, from ? &source.at : NULL, &to->at));
    if (result != 0)
        return result;
    int made = from ? linkat(from->at.dir_fd, from->at.name, to->at.dir_fd, to->at.name, 0)
                    : linkat(AT_FDCWD, fs_fd_link(unnamed_fd).path, to->at.dir_fd, to->at.name,
                             AT_SYMLINK_FOLLOW);
    result = made < 0 ? -errno : 0;
    /* Only the descriptor that made an unnamed file keeps it alive, and that can write. */
    change_made(broker, to, journal_created(broker->journal, &to->at, made == 0, -1),
                from ? -1 : unnamed_fd);
    return result;
}

/* Returns what is to be linked if it has no name here, such as a file made with O_TMPFILE. */
static int open_unnamed_source(struct call *call, struct target target)
{
    cleanup_fd int fd = target.path
                            ? resolve_path(call->trap, target.dir_fd, target.path, target.follow)
                            : resolve_start(call->trap, target.dir_fd);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_nlink == 0 && S_ISREG(status.st_mode)
               ? take_fd(&fd)
               : -1;
}

/* A protected name never shares an inode: a link from or to one is a copy. */
int create_link(struct call *call, struct target from_target, struct target to_target)
{
    PLACE(from);
    PLACE(to);
    if (!call_is_alone(call)) /* as for a rename */
        return CALL_AGAIN;
    int result = place_find_object(call, from_target, &from);
    cleanup_fd int fd = result == CALL_CONTINUE ? open_unnamed_source(call, from_target) : -1;
    bool named = fd < 0;
    if (named && result != 0)
        return result;
    result = find_free_name(call, to_target, false, &to);
    if (result != 0)
        return result;
    if (named && S_ISDIR(from.status.stx_mode))
        return place_check_folder(&to) ? -EACCES : -EPERM;
    enum name_kind kind = named && S_ISLNK(from.status.stx_mode) ? NAME_SYMLINK : NAME_FILE;
    result = named ? place_admit(call, &from, kind, "link to") : 0;
    if (result == 0)
        result = prepare(call, &to, kind);
    if (result != 0)
        return result;
    if (!(named && place_is_indirect(&from)) && !place_is_indirect(&to))
        return link_ordinary(call, named ? &from : NULL, fd, &to);
    if (named && (fd = content_open(&from)) < 0)
        return -errno;
    return content_put(call, &to, fd);
}

static int make_socket(const struct place *place, const void *socket_fd)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    errno = ENAMETOOLONG;
    if (!text_copy(address.sun_path, sizeof address.sun_path, place->at.name) ||
        fchdir(place->at.dir_fd) < 0)
        return -1;
    int result = bind(*(const int *)socket_fd, (const struct sockaddr *)&address, sizeof address);
    int cause = errno;
    if (chdir("/") < 0)
        abort();
    errno = cause;
    return result;
}

int create_socket(struct call *call, int socket_fd, const char *path)
{
    PLACE(place);
    cleanup_fd int fd = caller_get_fd(call->trap, socket_fd);
    int result =
        fd < 0 ? CALL_CONTINUE
               : find_free_name(call, (struct target){ AT_FDCWD, .path = path }, false, &place);
    if (result == 0)
        result = prepare_special(call, &place);
    if (result == 0)
        result = create_name(call, &place, make_socket, &fd, NULL, false);
    return result == -EEXIST ? -EADDRINUSE : result;
}
