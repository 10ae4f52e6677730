/* Deals with changes that give other names a new class: moving a folder, and completing a git
 * folder. The files concerned are taken out first, and put back as copies under their new rules. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/broker/internal.h"
#include "workspace/held.h"

struct review {
    struct call *call;
    const char *from, *to; /* the same folder if nothing moves */
    struct strv *hidden;
};

/* One name in the folder. */
struct item {
    const char *below;
    char *path, *new_path;
    enum name_kind kind;
    struct name_verdict before, after;
};

static void item_free(struct item *item)
{
    free(item->path);
    free(item->new_path);
}

static void classify(const struct review *review, struct item *item)
{
    struct broker *broker = review->call->broker;
    item->before = names_classify(broker->names, item->path, item->kind);
    broker->assumed.made = review->call->assumed;
    broker->assumed.moved_from = review->from;
    broker->assumed.moved_to = review->to;
    item->after = names_classify(broker->names, item->new_path, item->kind);
    broker->assumed.made = broker->assumed.moved_from = broker->assumed.moved_to = NULL;
}

/* A repository that moves as a whole keeps its hooks and settings: they mean what they meant. */
static bool stays_as_it_is(const struct review *review, const struct item *item)
{
    if (item->before.class != item->after.class)
        return false;
    if (item->before.class == NAME_ORDINARY || streq(review->from, review->to))
        return true;
    if (item->before.class == NAME_HIDDEN)
        return item->before.origin && item->after.origin;
    bool in_moved_repository = starts_with(item->below, ".git/") || strstr(item->below, "/.git/");
    if (!in_moved_repository || item->before.class == NAME_HELD || item->after.origin)
        return false;
    cleanup_fd int fd = file_open(review->call->broker, item->path, O_PATH | O_NOFOLLOW);
    struct statx status;
    return fd >= 0 && file_look(fd, "", &status) == 0 &&
           !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static int review_item(const struct review *review, struct item *item)
{
    struct call *call = review->call;
    classify(review, item);
    if (stays_as_it_is(review, item))
        return 0;
    if (item->before.class == NAME_HIDDEN && streq(item->before.rule, NAME_RULE_DOTENV) &&
        item->after.class == NAME_ORDINARY) {
        strv_add(review->hidden, item->path);
        strv_add(review->hidden, item->new_path);
        return 0;
    }
    if (item->before.class >= NAME_REFUSED)
        return host_deny(call->broker, item->path, &item->before, "move its folder");
    if (item->after.class >= NAME_REFUSED)
        return host_deny(call->broker, item->new_path, &item->after, "create through its folder");
    if (item->kind == NAME_FOLDER)
        return 0;
    if (call->carried_count == HELD_MAX_NAMES)
        return -EXDEV;
    *ARRAY_PUSH(call->carried, call->carried_count) =
        (struct carried){ -1, take_ptr(&item->path), take_ptr(&item->new_path), false };
    return 0;
}

static int review_folder(const struct review *review, const char *below, struct strv *queue)
{
    cleanup_free char *path = path_join(review->from, below);
    cleanup_fd int fd = file_open(review->call->broker, path, O_PATH | O_DIRECTORY);
    cleanup_dir DIR *dir = fd < 0 ? NULL : fs_open_dir(fd, "");
    if (!dir)
        return -errno;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        cleanup_free char *inner = path_join(below, entry->d_name);
        cleanup(item_free) struct item item = {
            .below = inner,
            .path = path_join(review->from, inner),
            .new_path = path_join(review->to, inner),
            .kind = entry->d_type == DT_LNK ? NAME_SYMLINK : NAME_FILE,
        };
        item.kind = entry->d_type == DT_DIR ? NAME_FOLDER : item.kind;
        int result = review_item(review, &item);
        if (result != 0)
            return result;
        if (item.kind == NAME_FOLDER && item.before.class != NAME_HIDDEN)
            strv_push(queue, take_ptr(&inner));
    }
    return -errno;
}

static int review_tree(const struct review *review)
{
    struct call *call = review->call;
    if (!call_is_alone(call))
        return CALL_AGAIN;
    call->broker->steps++;
    cleanup_strv struct strv queue = { 0 };
    strv_add(&queue, "");
    for (size_t i = 0; i < queue.count; i++) {
        int result = review_folder(review, queue.items[i], &queue);
        if (result != 0)
            return result;
    }
    return 0;
}

int carry_plan_move(struct call *call, const struct place *from, const struct place *to,
                    struct strv *hidden)
{
    /* From elsewhere, a relative link or setting would protect other names than those surveyed.
     * On this answer mv copies instead, and each copy is judged for itself. */
    if (names_pinned_below(call->broker->names, from->path))
        return -EXDEV;
    return review_tree(&(struct review){ call, from->path, to->path, hidden });
}

int carry_plan_new_name(struct call *call, const struct place *place)
{
    const struct names *names = call->broker->names;
    if (!names_marks_git_folder(place->at.name))
        return 0;
    cleanup_free char *folder = path_parent(place->path);
    if (names_is_git_folder(names, folder, NULL))
        return 0;
    /* Alone, because two runs could each add one of the last two names. */
    if (call_is_alone(call) && !names_is_git_folder(names, folder, place->at.name))
        return 0;
    call->assumed = xstrdup(place->path);
    return review_tree(&(struct review){ call, folder, folder, NULL });
}

static int find_carried(struct call *call, const char *path, enum name_kind kind,
                        struct place *place)
{
    int result = place_find_path(call->broker, path, place);
    if (result == 0)
        result = place_admit(call, place, place->exists ? place_kind(place) : kind, "move");
    return result > 0 ? -EXDEV : result;
}

int carry_take(struct call *call)
{
    /* First all that can fail without harm. */
    for (size_t i = 0; i < call->carried_count; i++) {
        struct carried *file = &call->carried[i];
        cleanup_fd int fd = file_open(call->broker, file->path, O_PATH | O_NOFOLLOW);
        file->fd = fd < 0 ? -1 : content_reopen(fd);
        if (file->fd < 0)
            return errno == EMFILE ? -EXDEV : -errno;
    }
    for (size_t i = 0; i < call->carried_count; i++) {
        PLACE(place);
        int result = find_carried(call, call->carried[i].path, NAME_FILE, &place);
        if (result == 0)
            result = content_remove(call, &place);
        if (result != 0)
            return result;
        call->carried[i].taken = true;
    }
    return 0;
}

static void put_back(struct call *call, const struct carried *file)
{
    const char *path = call->moved ? file->new_path : file->path;
    PLACE(place);
    struct stat status;
    int result = fstat(file->fd, &status) < 0 ? -errno : 0;
    if (result == 0)
        result =
            find_carried(call, path, S_ISLNK(status.st_mode) ? NAME_SYMLINK : NAME_FILE, &place);
    if (result == 0)
        result = content_put_opened(call, &place, file->fd);
    if (result != 0)
        host_deny_because(call->broker, -result, path, "held", strerror(-result),
                          "the file was lost when its folder changed; see `riegel undo`");
}

void carry_put_back(struct call *call)
{
    /* Each is judged as if all were back: one may be the HEAD that makes another a git config. */
    struct map *expected = &call->broker->assumed.carried;
    for (size_t i = 0; i < call->carried_count; i++)
        map_put(expected, call->moved ? call->carried[i].new_path : call->carried[i].path, NULL);
    for (size_t i = 0; i < call->carried_count; i++) {
        struct carried *file = &call->carried[i];
        if (file->taken)
            put_back(call, file);
        close_fd(&file->fd);
        free(file->path);
        free(file->new_path);
    }
    map_free(expected);
    free(take_ptr(&call->carried));
    free(take_ptr(&call->assumed));
    call->carried_count = 0;
}
