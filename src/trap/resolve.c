/* Resolves a path as the waiting caller would. */
#include "trap/resolve.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "trap/caller.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/vfs.h>

enum {
    MAX_LINKS = 40,             /* as in the kernel */
    MOUNT_NO_SYMLINKS = 0x2000, /* ST_NOSYMFOLLOW */
};

struct walk {
    const struct trap *trap;
    int fd;     /* where the walk stands; AT_FDCWD before an absolute path */
    char *text; /* owns `rest` */
    char *rest;
    int links;
};

static void walk_free(struct walk *walk)
{
    close_fd(&walk->fd);
    free_pointer((void *)&walk->text);
}

static int fail(int code)
{
    errno = code;
    return -1;
}

static int move_to(struct walk *walk, int fd)
{
    if (fd < 0)
        return -1;
    close_fd(&walk->fd);
    walk->fd = fd;
    return 0;
}

static int open_folder(int dir_fd, const char *path)
{
    return fs_open_how(dir_fd, path, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
}

int resolve_start(const struct trap *trap, int dir_fd)
{
    return dir_fd == AT_FDCWD ? caller_get_cwd(trap) : caller_get_fd(trap, dir_fd);
}

static int prepend(struct walk *walk, const char *target)
{
    char *text = xasprintf("%s%s", target, walk->rest);
    free(walk->text);
    walk->rest = walk->text = text;
    return 0;
}

/* Whether a folder such as "7/fd" below /proc belongs to a thread of this process. */
static bool is_our_own(const char *below_proc)
{
    char task[64];
    snprintf(task, sizeof task, "/proc/self/task/%ld", strtol(below_proc, NULL, 10));
    return access(task, F_OK) == 0 || errno != ENOENT;
}

/* Links in /proc mean something else to this process than to the caller. */
static int follow_in_proc(struct walk *walk, const char *name, const char *target)
{
    char folder[PATH_MAX] = "";
    if (readlink(fs_fd_link(walk->fd).path, folder, sizeof folder - 1) < 0)
        return -1;
    const char *below = path_below(folder, "/proc");
    if (!below || is_our_own(below))
        return fail(EACCES);
    if (*below >= '0' && *below <= '9')
        return move_to(walk, openat(walk->fd, name, O_PATH | O_CLOEXEC)) < 0 ? -1 : 1;
    if (*below || (!streq(name, "self") && !streq(name, "thread-self")))
        return prepend(walk, target);

    uint64_t process;
    if (caller_status(walk->trap, "Tgid", 10, &process) < 0)
        return -1;
    cleanup_free char *own = streq(name, "self")
                                 ? xasprintf("%d", (int)process)
                                 : xasprintf("%d/task/%d", (int)process, walk->trap->tid);
    return prepend(walk, own);
}

/* With fs.protected_symlinks, a last name in a folder like /tmp is not followed if it is another
 * user's. Only the kernel knows the owners. */
static bool is_protected(const struct walk *walk, const char *name)
{
    struct stat folder;
    return !walk->rest[strspn(walk->rest, "/")] && fstat(walk->fd, &folder) == 0 &&
           (folder.st_mode & S_ISVTX) && (folder.st_mode & S_IWOTH) &&
           faccessat(walk->fd, name, F_OK, AT_EACCESS) < 0 && errno == EACCES;
}

/* Returns 0 if the link's text now leads the rest, and 1 if the walk jumped to an open file. */
static int follow_link(struct walk *walk, const char *name, const char *target)
{
    struct statfs system;
    if (++walk->links > MAX_LINKS)
        return fail(ELOOP);
    if (fstatfs(walk->fd, &system) < 0)
        return -1;
    if (system.f_flags & MOUNT_NO_SYMLINKS)
        return fail(ELOOP);
    if (is_protected(walk, name))
        return fail(EACCES);
    return system.f_type == PROC_SUPER_MAGIC ? follow_in_proc(walk, name, target)
                                             : prepend(walk, target);
}

/* Most paths hold no symlink: then one call enters every folder before the last name. */
static int skip_to_last_name(struct walk *walk)
{
    char *end = walk->rest + strlen(walk->rest);
    while (end > walk->rest && end[-1] == '/')
        end--;
    while (end > walk->rest && end[-1] != '/')
        end--;
    if (end == walk->rest)
        return *end == '/' ? move_to(walk, open_folder(AT_FDCWD, "/")) : 0;
    char first = *end;
    *end = '\0';
    int fd = open_folder(walk->fd, walk->rest);
    *end = first;
    if (fd >= 0)
        walk->rest = end;
    else if (errno == ELOOP)
        return *walk->rest == '/' ? move_to(walk, open_folder(AT_FDCWD, "/")) : 0;
    return move_to(walk, fd);
}

/* Takes the next name off the path. Returns 1 if it is the last. */
static int next_name(struct walk *walk, struct resolved *out)
{
    walk->rest += strspn(walk->rest, "/");
    size_t length = strcspn(walk->rest, "/");
    if (length > NAME_MAX)
        return fail(ENAMETOOLONG);
    snprintf(out->name, sizeof out->name, "%.*s", length ? (int)length : 1,
             length ? walk->rest : ".");
    walk->rest += length;
    out->final_slash = *walk->rest == '/';
    return walk->rest[strspn(walk->rest, "/")] == '\0';
}

/* Goes on until a symlink has been followed (0) or the walk is at its end (1). */
static int walk_names(struct walk *walk, bool follow, struct resolved *out)
{
    for (;;) {
        int last = next_name(walk, out);
        if (last < 0 || (last && !follow))
            return last;
        char target[PATH_MAX];
        ssize_t length = readlinkat(walk->fd, out->name, target, sizeof target - 1);
        if (length >= 0) {
            target[length] = '\0';
            int jumped = follow_link(walk, out->name, target);
            if (jumped <= 0)
                return jumped;
            out->name[0] = '\0';
        }
        if (last)
            return 1;
        if (length < 0 && move_to(walk, open_folder(walk->fd, out->name)) < 0)
            return -1;
    }
}

int resolve_parent(const struct trap *trap, int dir_fd, const char *path, bool follow,
                   struct resolved *out)
{
    if (!*path)
        return fail(ENOENT);
    cleanup(walk_free) struct walk walk = { .trap = trap, .fd = AT_FDCWD, .text = xstrdup(path) };
    walk.rest = walk.text;
    if (*path != '/' && move_to(&walk, resolve_start(trap, dir_fd)) < 0)
        return -1;
    for (int done = 0; !done;) {
        done = skip_to_last_name(&walk) < 0 ? -1 : walk_names(&walk, follow, out);
        if (done < 0)
            return -1;
    }
    out->fd = take_fd(&walk.fd);
    return 0;
}

int resolve_path(const struct trap *trap, int dir_fd, const char *path, bool follow)
{
    struct resolved place;
    if (resolve_parent(trap, dir_fd, path, follow || ends_with(path, "/"), &place) < 0)
        return -1;
    cleanup_fd int fd = place.fd;
    if (!*place.name)
        return take_fd(&fd);
    int flags = O_PATH | O_NOFOLLOW | (place.final_slash ? O_DIRECTORY : 0);
    return fs_open_how(fd, place.name, flags, 0, RESOLVE_NO_SYMLINKS);
}
