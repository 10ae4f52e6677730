/* The held store as the host's commands see it, and its repair. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/held_store.h"

#include <sys/file.h>

static bool is_no_change(const struct stored *stored)
{
    cleanup_fd int original_fd = stored_open_original(stored);
    if (original_fd < 0)
        return errno == ENOENT && (stored->flags & HELD_IS_DELETED);
    cleanup_fd int content_fd = fs_open(stored->fd, HELD_CONTENT, O_PATH | O_NOFOLLOW, 0);
    return !(stored->flags & HELD_IS_DELETED) &&
           streq(held_fingerprint(original_fd).hex, held_fingerprint(content_fd).hex);
}

static int repair_entry(struct held *held, struct stored *stored)
{
    /* Deleting a whole project takes its settings along, as long as undo can bring them back. */
    if ((stored->flags & HELD_IS_JOURNALED) && !stored_has_project(stored))
        return stored_erase(held, stored);
    if (stored_restore_original(stored) < 0)
        return -1;
    bool spent = (stored->flags & HELD_IS_TRANSIENT) || is_no_change(stored);
    return spent ? stored_erase(held, stored) : 0;
}

/* An entry that cannot be repaired keeps all it has, and is tried again next time. */
int held_repair(struct held *held, struct error *err)
{
    struct stat dirty;
    held->in_use = false;
    if (held->fd < 0 || fstatat(held->fd, HELD_DIRTY, &dirty, 0) < 0)
        return 0;
    HELD_LOCK(held);
    cleanup_fd int users_fd = fs_open(held->fd, HELD_USERS, O_RDWR | O_CREAT, 0600);
    held->in_use = users_fd < 0 || flock(users_fd, LOCK_EX | LOCK_NB) < 0;
    cleanup_strv struct strv paths = { 0 };
    if (held->in_use || stored_list(held, &paths, err) < 0)
        return held->in_use ? 0 : -1;

    bool whole = true;
    /* All placeholders go first: one may stand where an original's folder belongs. */
    for (size_t i = 0; i < 2 * paths.count; i++) {
        STORED(stored);
        if (stored_find(held, paths.items[i < paths.count ? i : i - paths.count], &stored, err) < 0)
            return -1;
        if ((i < paths.count ? stored_remove_placeholder(&stored, &dirty.st_mtim)
                             : repair_entry(held, &stored)) < 0) {
            say("cannot put '%s' back as it was: %s", stored.path, strerror(errno));
            say_as("hint", "clear the way to it, or settle it with `riegel apply`");
            whole = false;
        }
    }
    if (whole)
        unlinkat(held->fd, HELD_DIRTY, 0);
    return 0;
}

static struct held *open_as_it_is(const struct places *places, struct error *err)
{
    cleanup_held struct held *held = xmalloc(sizeof *held);
    *held = (struct held){ places, path_join(places->workspace_state, HELD_FOLDER), -1, -1, false };
    held->fd = fs_open(AT_FDCWD, held->path, O_RDONLY | O_DIRECTORY, 0);
    if (held->fd < 0 && errno != ENOENT) {
        error_format(err, errno, "cannot open '%s'", held->path);
        return NULL;
    }
    return take_ptr(&held);
}

struct held *held_open(const struct places *places, struct error *err)
{
    cleanup_held struct held *held = open_as_it_is(places, err);
    return !held || held_repair(held, err) < 0 ? NULL : take_ptr(&held);
}

int held_displaced_symlinks(const struct places *places, struct strv *pairs, struct error *err)
{
    cleanup_held struct held *held = open_as_it_is(places, err);
    cleanup_strv struct strv paths = { 0 };
    if (!held || stored_list(held, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        STORED(stored);
        char text[PATH_MAX] = "";
        if (stored_find(held, paths.items[i], &stored, err) < 0)
            return -1;
        if (readlinkat(stored.fd, HELD_ORIGINAL, text, sizeof text - 1) > 0) {
            strv_add(pairs, paths.items[i]);
            strv_add(pairs, text);
        }
    }
    return 0;
}

void held_close(struct held *held)
{
    if (!held)
        return;
    close_fd(&held->fd);
    close_fd(&held->users_fd);
    free(held->path);
    free(held);
}

void held_close_pointer(struct held **held)
{
    held_close(*held);
}

bool held_in_use(const struct held *held)
{
    return held->in_use;
}

int held_list(struct held *held, struct held_list *list, struct error *err)
{
    HELD_LOCK(held);
    cleanup_strv struct strv paths = { 0 };
    if (stored_list(held, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        STORED(stored);
        if (stored_find(held, paths.items[i], &stored, err) < 0)
            return -1;
        if ((stored.flags & HELD_IS_TRANSIENT) || is_no_change(&stored))
            continue;
        cleanup_fd int original_fd = stored_open_original(&stored);
        struct held_entry *entry = ARRAY_PUSH(list->items, list->count);
        entry->path = xstrdup(stored.path);
        entry->why = xstrdup(stored.why);
        entry->change = original_fd < 0 ? HELD_ADDED : HELD_MODIFIED;
        entry->change = stored.flags & HELD_IS_DELETED ? HELD_DELETED : entry->change;
        entry->quiet = stored.flags & HELD_IS_QUIET;
        entry->host_changed = !streq(held_fingerprint(original_fd).hex, stored.base.hex);
        text_copy(entry->run, sizeof entry->run, stored.run);
    }
    return 0;
}

void held_list_free(struct held_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        free(list->items[i].why);
    }
    free(list->items);
    *list = (struct held_list){ 0 };
}

int held_open_content(struct held *held, const char *path)
{
    STORED(stored);
    struct error err;
    int found = stored_find(held, path, &stored, &err);
    if (found > 0 && !(stored.flags & HELD_IS_DELETED))
        return fs_open(stored.fd, HELD_CONTENT, O_PATH | O_NOFOLLOW, 0);
    errno = found < 0 ? EIO : ENOENT;
    return -1;
}

int held_open_original(struct held *held, const char *path)
{
    STORED(stored);
    struct error err;
    if (stored_find(held, path, &stored, &err) >= 0)
        return stored_open_original(&stored);
    errno = EIO;
    return -1;
}

static int forget(struct held *held, const char *path, bool restore, struct error *err)
{
    HELD_LOCK(held);
    STORED(stored);
    int found = stored_find(held, path, &stored, err);
    if (found <= 0)
        return found;
    if ((restore &&
         (stored_remove_placeholder(&stored, NULL) < 0 || stored_restore_original(&stored) < 0)) ||
        stored_erase(held, &stored) < 0)
        return error_set(err, errno, "cannot drop the held change to '%s'", path);
    return 0;
}

int held_drop(struct held *held, const char *path, struct error *err)
{
    return forget(held, path, true, err);
}

int held_applied(struct held *held, const char *path, struct error *err)
{
    return forget(held, path, false, err);
}
