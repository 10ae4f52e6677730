/* Finds the real name that a call is about, and the way to it on the writable mount. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "trap/resolve.h"
#include "workspace/broker/internal.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

enum { WANTED = STATX_TYPE | STATX_MODE | STATX_INO | STATX_NLINK | STATX_MNT_ID };

void place_init(struct place *place)
{
    place->view_fd = place->at.dir_fd = -1;
    place->exists = place->covered = place->final_slash = false;
    place->verdict = (struct name_verdict){ 0 };
}

void place_close(struct place *place)
{
    close_fd(&place->view_fd);
    close_fd(&place->at.dir_fd);
}

static int look(int dir_fd, const char *name, struct statx *status)
{
    return statx(dir_fd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, WANTED, status);
}

static bool is_same_file(const struct statx *a, const struct statx *b)
{
    return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
           a->stx_dev_minor == b->stx_dev_minor;
}

static bool is_writable_mount(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && !(system.f_flags & ST_RDONLY);
}

static bool path_of(const struct broker *broker, int fd, char path[PATH_MAX])
{
    char number[16];
    snprintf(number, sizeof number, "%d", fd);
    ssize_t length = readlinkat(broker->own_fds_fd, number, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return *path == '/' && length < PATH_MAX - 1;
}

/* The path below its root, or NULL if it has none. */
static const char *find_root(const struct broker *broker, const char *path, enum journal_root *root)
{
    for (*root = 0; *root < JOURNAL_ROOTS; (*root)++) {
        const char *top = broker->roots[*root].path;
        const char *below = top ? path_below(path, top) : NULL;
        if (below)
            return below;
    }
    return NULL;
}

/* Opens the folder of place->path, which so far holds only that folder, on the writable mount. */
static int open_host_folder(struct broker *broker, struct place *place, const char *below)
{
    struct statx view;
    struct statx host;
    if (look(place->view_fd, "", &view) < 0)
        return -errno;
    if (view.stx_nlink == 0)
        return -ENOENT;
    struct folder *folder = broker->folders;
    const struct folder *end = folder + ARRAY_SIZE(broker->folders);
    while (folder < end && !(folder->path && folder->inode == view.stx_ino &&
                             folder->mount == view.stx_mnt_id && streq(folder->path, place->path)))
        folder++;
    if (folder == end) {
        if (is_writable_mount(place->view_fd))
            return CALL_CONTINUE;
        cleanup_fd int fd = fs_open(broker->roots[place->at.root].fd, below, O_PATH, 0);
        /* Another folder there means that a mount hides the real one. */
        if (fd < 0 || look(fd, "", &host) < 0 || !is_same_file(&view, &host))
            return 0;
        folder = &broker->folders[broker->older_folder++ % ARRAY_SIZE(broker->folders)];
        free(folder->path);
        close_fd(&folder->host_fd);
        *folder =
            (struct folder){ xstrdup(place->path), view.stx_mnt_id, view.stx_ino, take_fd(&fd) };
    }
    place->at.dir_fd = fcntl(folder->host_fd, F_DUPFD_CLOEXEC, 0);
    return place->at.dir_fd < 0 ? -errno : 0;
}

static int inspect_name(struct place *place)
{
    place->exists = look(place->view_fd, place->at.name, &place->status) == 0;
    if (!place->exists)
        return errno == ENOENT ? 0 : -errno;
    if (!(place->status.stx_attributes & STATX_ATTR_MOUNT_ROOT) || !*place->at.name)
        return 0;
    cleanup_fd int fd = content_open(place);
    struct statx host;
    if (fd >= 0 && is_writable_mount(fd))
        return CALL_CONTINUE;
    place->covered =
        look(place->at.dir_fd, place->at.name, &host) < 0 || !is_same_file(&host, &place->status);
    return 0;
}

/* Completes a place of which only view_fd is set. An empty name stands for a root. */
static int enter(struct broker *broker, struct place *place, const char *name)
{
    const char *below = path_of(broker, place->view_fd, place->path)
                            ? find_root(broker, place->path, &place->at.root)
                            : NULL;
    int result = below ? open_host_folder(broker, place, below) : CALL_CONTINUE;
    if (result != 0)
        return result;
    size_t length = strlen(place->path);
    if (*name) {
        place->path[length++] = '/';
        if (!text_copy(place->path + length, sizeof place->path - length, name))
            return -ENAMETOOLONG;
    }
    place->at.name = place->path + length;
    place->at.path = path_below(place->path, broker->roots[place->at.root].path);
    return inspect_name(place);
}

int place_find_path(struct broker *broker, const char *path, struct place *place)
{
    enum journal_root root;
    const char *below = find_root(broker, path, &root);
    if (!below)
        return CALL_CONTINUE;
    const char *name = "";
    place->view_fd = *below ? fs_open_parent(AT_FDCWD, path, &name)
                            : fs_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    return place->view_fd < 0 ? -errno : enter(broker, place, name);
}

int place_find_fd(struct call *call, int fd, struct place *place)
{
    char path[PATH_MAX];
    struct statx status;
    if (!path_of(call->broker, fd, path) || look(fd, "", &status) < 0 ||
        place_find_path(call->broker, path, place) != 0)
        return CALL_CONTINUE;
    return place->exists && is_same_file(&status, &place->status) ? 0 : CALL_CONTINUE;
}

/* Whatever keeps a path from being resolved, the kernel will meet too, and report in its way. */
static int find(struct call *call, struct target target, bool any_spelling, struct place *place)
{
    struct resolved found = { .fd = -1 };
    if (!target.path)
        found.fd = resolve_start(call->trap, target.dir_fd);
    else if (resolve_parent(call->trap, target.dir_fd, target.path, target.follow, &found) < 0)
        return CALL_CONTINUE;
    cleanup_fd int fd = found.fd;
    if (fd < 0 || !trap_is_waiting(call->trap))
        return CALL_CONTINUE;
    place->final_slash = found.final_slash;
    if (!*found.name)
        return !target.path && !any_spelling ? CALL_CONTINUE : place_find_fd(call, fd, place);

    place->view_fd = take_fd(&fd);
    bool dots = streq(found.name, ".") || streq(found.name, "..");
    int result = dots ? CALL_CONTINUE : enter(call->broker, place, found.name);
    if (result != CALL_CONTINUE || !any_spelling)
        return result;
    /* It may still be a root, or a folder that is spelled with dots. */
    fd = openat(place->view_fd, found.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    place_close(place);
    return fd < 0 ? CALL_CONTINUE : place_find_fd(call, fd, place);
}

int place_find_name(struct call *call, struct target target, struct place *place)
{
    return find(call, target, false, place);
}

int place_find_object(struct call *call, struct target target, struct place *place)
{
    target.follow |= target.path && ends_with(target.path, "/");
    int result = find(call, target, true, place);
    if (result != 0)
        return result;
    if (!place->exists)
        return -ENOENT;
    return place->final_slash && !S_ISDIR(place->status.stx_mode) ? -ENOTDIR : 0;
}

/* `git init` finds out whether symlinks work by making this one, which leads to nothing. */
enum name_kind place_kind_of_link(const char *name, const char *text)
{
    bool is_trial = *name == 't' && strlen(name) == strlen("tXXXXXX") && streq(text, "testing");
    return is_trial ? NAME_FILE : NAME_SYMLINK;
}

enum name_kind place_kind(const struct place *place)
{
    mode_t mode = place->exists ? place->status.stx_mode : S_IFREG;
    if (S_ISDIR(mode))
        return NAME_FOLDER;
    if (!S_ISLNK(mode))
        return NAME_FILE;
    char text[16] = "";
    return readlinkat(place->view_fd, place->at.name, text, sizeof text - 1) < 0
               ? NAME_SYMLINK
               : place_kind_of_link(place->at.name, text);
}

/* `git status` refreshes the index. That alone should not cost a walk of the whole workspace. */
static bool is_git_index(const struct broker *broker, const struct place *place)
{
    return *broker->git_dir && path_within(place->path, broker->git_dir) &&
           (streq(place->at.name, "index") || streq(place->at.name, "index.lock"));
}

int place_classify(struct broker *broker, struct place *place, enum name_kind kind)
{
    if (!broker->surveyed && (kind != NAME_FILE || !is_git_index(broker, place))) {
        int result = host_survey(broker);
        if (result != 0)
            return result;
    }
    place->verdict = names_classify(broker->names, place->path, kind);
    bool hidden_folder = place->at.dir_fd < 0 || (place->covered && kind == NAME_FOLDER);
    if (hidden_folder && place->verdict.class < NAME_REFUSED)
        place->verdict = (struct name_verdict){ .class = NAME_HIDDEN, .rule = "hidden folder" };
    else if (place->covered && place->verdict.class == NAME_ORDINARY)
        place->verdict = (struct name_verdict){ .class = NAME_HELD, .rule = "held earlier" };
    return 0;
}

int place_check_folder(const struct place *place)
{
    if (place->at.dir_fd < 0)
        return -EACCES;
    return faccessat(place->at.dir_fd, ".", W_OK, AT_EACCESS) < 0 ? -errno : 0;
}

bool place_is_indirect(const struct place *place)
{
    return place->verdict.class == NAME_GATED || place->verdict.class == NAME_HELD;
}

int place_admit(struct call *call, struct place *place, enum name_kind kind, const char *action)
{
    int result = place_classify(call->broker, place, kind);
    if (result != 0)
        return result;
    if (place->verdict.class >= NAME_REFUSED)
        return host_deny(call->broker, place->path, &place->verdict, action);
    if (kind != NAME_FOLDER && place_is_indirect(place) && !call->exclusive) {
        call->exclusive = true;
        return CALL_AGAIN;
    }
    return 0;
}

bool place_probe(void *context, const char *path)
{
    const struct broker *broker = context;
    if (broker->assumed.made && strcasecmp(path, broker->assumed.made) == 0)
        return true;
    const char *moved =
        broker->assumed.moved_to ? path_below(path, broker->assumed.moved_to) : NULL;
    cleanup_free char *now = moved ? path_join(broker->assumed.moved_from, moved) : NULL;
    struct statx status;
    /* What cannot be looked at may well be there. */
    return look(AT_FDCWD, now ? now : path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}
