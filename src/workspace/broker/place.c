/* Finds the real name that a call is about, and the way to it on the writable mount. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "trap/caller.h"
#include "trap/resolve.h"
#include "workspace/broker/internal.h"

#include <strings.h>

void place_init(struct place *place)
{
    place->folder = NULL;
    place->exists = place->covered = place->final_slash = false;
    place->verdict = (struct name_verdict){ 0 };
}

void place_close(struct place *place)
{
    folder_release(take_ptr(&place->folder));
}

static int inspect_name(struct place *place)
{
    place->covered = false;
    place->exists = file_look(place->folder->view_fd, place->at.name, &place->status) == 0;
    if (!place->exists)
        return errno == ENOENT ? 0 : -errno;
    if (!(place->status.stx_attributes & STATX_ATTR_MOUNT_ROOT) || !*place->at.name)
        return 0;
    cleanup_fd int fd = content_open(place);
    struct statx host;
    if (fd >= 0 && file_is_on_writable_mount(fd))
        return CALL_CONTINUE;
    place->covered = file_look(place->at.dir_fd, place->at.name, &host) < 0 ||
                     !file_is_same(&host, &place->status);
    return 0;
}

/* Completes a place of which only the folder is set. An empty name stands for a root. */
static int enter(const struct broker *broker, struct place *place, const char *name)
{
    const struct folder *folder = place->folder;
    if (strlen(folder->path) + 1 + strlen(name) >= sizeof place->path)
        return -ENAMETOOLONG;
    char *end = stpcpy(stpcpy(place->path, folder->path), *name ? "/" : "");
    stpcpy(end, name);
    place->at = (struct journal_place){ folder->root,
                                        path_below(place->path, broker->roots[folder->root].path),
                                        folder->host_fd, .name = end };
    place->step = broker->steps;
    return inspect_name(place);
}

static int enter_from(struct broker *broker, int folder_fd, const char *name, struct place *place)
{
    place_close(place);
    int result = folder_find(broker, folder_fd, &place->folder);
    return result ? result : enter(broker, place, name);
}

int place_find_path(struct broker *broker, const char *path, struct place *place)
{
    enum journal_root root;
    const char *below = folder_root_of(broker, path, &root);
    if (!below)
        return CALL_CONTINUE;
    const char *name = *below ? path_base(path) : "";
    cleanup_free char *folder = *below ? path_parent(path) : xstrdup(path);
    cleanup_fd int fd = file_open(broker, folder, O_PATH | O_DIRECTORY);
    return fd < 0 ? -errno : enter_from(broker, fd, name, place);
}

int place_find_fd(struct call *call, int fd, struct place *place)
{
    char path[PATH_MAX];
    struct statx status;
    if (!file_path(call->broker, fd, path) || file_look(fd, "", &status) < 0 ||
        place_find_path(call->broker, path, place) != 0)
        return CALL_CONTINUE;
    return place->exists && file_is_same(&status, &place->status) ? 0 : CALL_CONTINUE;
}

static bool is_dots(const char *name)
{
    return streq(name, ".") || streq(name, "..");
}

/* Whether the spelling leads to this real path without a symlink. One that passes /proc/self would
 * have led this process to a folder of its own. */
static bool is_spelled_plainly(const char *real, const char *spelling)
{
    while (starts_with(spelling, "./") || starts_with(spelling, "../"))
        spelling = strchr(spelling, '/') + 1;
    size_t length = strlen(spelling);
    size_t real_length = strlen(real);
    if (!length--) /* it ends in a slash */
        return true;
    if (*spelling == '/' ? real_length != length
                         : real_length <= length || real[real_length - length - 1] != '/')
        return false;
    return memcmp(real + real_length - length, spelling, length) == 0;
}

/* Most calls are about a folder that was used a moment ago, and one look tells. However that look
 * is misled, it can only pick a folder whose real path is known. */
static bool find_quickly(struct call *call, struct target target, struct place *place)
{
    const char *name = path_base(target.path);
    char folder[PATH_MAX];
    struct statx identity;
    *(char *)mempcpy(folder, target.path, (size_t)(name - target.path)) = '\0';
    if (!*name || is_dots(name) ||
        caller_peek(call->trap, target.dir_fd, folder, FILE_IDENTITY, &identity) < 0 ||
        !(place->folder = folder_recall(call->broker, &identity)) ||
        !is_spelled_plainly(place->folder->path, folder))
        return false;
    return enter(call->broker, place, name) == 0 &&
           !(target.follow && place->exists && S_ISLNK(place->status.stx_mode));
}

/* Whatever keeps a path from being resolved, the kernel will meet too, and report in its way. */
static int find(struct call *call, struct target target, bool any_spelling, struct place *place)
{
    if (target.path && find_quickly(call, target, place))
        return trap_is_waiting(call->trap) ? 0 : CALL_CONTINUE;
    struct resolved found = { .fd = -1 };
    if (!target.path)
        found.fd = resolve_start(call->trap, target.dir_fd);
    else if (resolve_parent(call->trap, target.dir_fd, target.path, target.follow, &found) < 0)
        return CALL_CONTINUE;
    cleanup_fd int fd = found.fd;
    if (fd < 0 || (target.opened && (fcntl(fd, F_GETFL) & O_PATH)) || !trap_is_waiting(call->trap))
        return CALL_CONTINUE;
    place->final_slash = found.final_slash;
    if (!*found.name)
        return place_find_fd(call, fd, place);

    int result =
        is_dots(found.name) ? CALL_CONTINUE : enter_from(call->broker, fd, found.name, place);
    if (result != CALL_CONTINUE || !any_spelling)
        return result;
    /* It may still be a root, or a folder that is spelled with dots. */
    cleanup_fd int own_fd = openat(fd, found.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return own_fd < 0 ? CALL_CONTINUE : place_find_fd(call, own_fd, place);
}

int place_find_name(struct call *call, struct target target, struct place *place)
{
    return find(call, target, false, place);
}

int place_find_second(struct call *call, struct target first, const struct place *found,
                      struct target target, struct place *place)
{
    const char *name = path_base(target.path);
    size_t length = (size_t)(name - target.path);
    if (first.dir_fd != target.dir_fd || !*name || is_dots(name) ||
        strncmp(first.path, target.path, length) != 0 ||
        !streq(first.path + length, found->at.name))
        return place_find_name(call, target, place);
    place->folder = found->folder;
    place->folder->users++;
    return enter(call->broker, place, name);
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
    return readlinkat(place->folder->view_fd, place->at.name, text, sizeof text - 1) < 0
               ? NAME_SYMLINK
               : place_kind_of_link(place->at.name, text);
}

/* `git status` refreshes the index. That alone should not cost a walk of the whole workspace. */
static bool is_git_index(const struct broker *broker, const struct place *place)
{
    return broker->git_dir && path_within(place->path, broker->git_dir) &&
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
    return kind != NAME_FOLDER && place_is_indirect(place) && !call_is_alone(call) ? CALL_AGAIN : 0;
}

bool place_probe(void *context, const char *path)
{
    const struct broker *broker = context;
    if ((broker->assumed.made && strcasecmp(path, broker->assumed.made) == 0) ||
        map_has(&broker->assumed.carried, path))
        return true;
    const char *moved =
        broker->assumed.moved_to ? path_below(path, broker->assumed.moved_to) : NULL;
    cleanup_free char *now = moved ? path_join(broker->assumed.moved_from, moved) : NULL;
    cleanup_fd int fd = file_open(broker, now ? now : path, O_PATH | O_NOFOLLOW);
    /* What cannot be looked at may well be there. */
    return fd >= 0 || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP);
}
