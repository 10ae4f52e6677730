/* Moves git's refs for undo or apply, under git's own locks. */
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "changes/edit.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_refs.h"

enum { LOCK_TRIES = 100, LOCK_PAUSE_US = 10000, REFS_IN_A_TABLE = 256 };

/* A file that is written beside another, and then either renamed over it or removed. */
struct beside {
    struct edit *edit;
    enum journal_root root;
    const char *target;
    char *path; /* NULL once it is gone */
    int fd;
};

#define cleanup_beside cleanup(beside_drop)

static void beside_drop(struct beside *file)
{
    struct error ignored;
    if (file->path && edit_remove(file->edit, file->root, file->path, false, &ignored) < 0) {
        struct journal_place place;
        if (tree_place(file->edit->tree, file->root, file->path, true, &place) == 0)
            unlinkat(place.dir_fd, place.name, 0); /* a lock must go, even with the journal full */
    }
    free(take_ptr(&file->path));
    close_fd(&file->fd);
}

static int beside_make(struct beside *file, const char *suffix, struct error *err)
{
    cleanup_free char *path = xasprintf("%s%s", file->target, suffix);
    struct journal_place place;
    for (int tries = LOCK_TRIES;; tries--) {
        if (edit_place(file->edit, file->root, path, &place, err) < 0)
            return -1;
        file->fd = edit_create(file->edit, &place, 0666);
        if (file->fd >= 0)
            break;
        /* Another git may hold the lock, or have pruned the empty folder. */
        if ((errno != EEXIST && errno != ENOENT) || tries == 0)
            return edit_failed(file->edit, path, err);
        tree_forget(file->edit->tree, file->root, path);
        usleep(LOCK_PAUSE_US);
    }
    file->path = take_ptr(&path);
    return 0;
}

static int beside_commit(struct beside *file, struct error *err)
{
    struct journal_place to;
    if (edit_place(file->edit, file->root, file->target, &to, err) < 0)
        return -1;
    struct journal_place from = { file->root, file->path, to.dir_fd,
                                  .name = path_base(file->path) };
    if (journal_rename(file->edit->journal, &from, &to, 0) < 0)
        return edit_failed(file->edit, file->target, err);
    free(take_ptr(&file->path));
    return 0;
}

int edit_put_locked(struct edit *edit, enum journal_root root, const char *path,
                    const struct file_state *expected, int content_fd, struct error *err)
{
    cleanup_beside struct beside lock = { edit, root, path, .fd = -1 };
    struct file_state now;
    if (beside_make(&lock, ".lock", err) < 0)
        return -1;
    if (tree_state(edit->tree, root, path, &now) < 0 || !change_same_stamp(&now, expected) ||
        !file_id_equal(now.id, expected->id))
        return error_set(err, ESTALE, "'%s' changed just now", path);
    if (copy_content(content_fd, lock.fd) < 0)
        return edit_failed(edit, path, err);
    return beside_commit(&lock, err);
}

/* Returns whether the ref was among them. */
static bool copy_without(struct cursor in, const char *name, struct buf *out)
{
    bool found = false;
    bool skipping = false;
    for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
        struct cursor rest = line;
        struct cursor id;
        if (!cursor_skip_text(&rest, "^")) /* what a tag points to stays or goes with the tag */
            skipping = cursor_get_until(&rest, ' ', &id) && cursor_equals(rest, name);
        found = found || skipping;
        if (!skipping) {
            buf_put(out, line.at, line.left);
            buf_put_text(out, "\n");
        }
    }
    return found;
}

/* Returns with `lock` held, so that nobody packs the ref again before its own file is gone. */
static int unpack_ref(struct beside *lock, const char *name, struct error *err)
{
    cleanup_buf struct buf old = BUF_INIT(REFS_PACKED_MAX);
    cleanup_buf struct buf new = BUF_INIT(REFS_PACKED_MAX);
    cleanup_beside struct beside next = { lock->edit, lock->root, lock->target, .fd = -1 };
    if (beside_make(lock, ".lock", err) < 0)
        return -1;
    if (tree_read(lock->edit->tree, lock->root, lock->target, &old) < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot read '%s'", lock->target);
    if (!copy_without(buf_cursor(&old), name, &new))
        return 0;
    if (beside_make(&next, ".new", err) < 0)
        return -1;
    if (fs_write_fd(next.fd, new.data, new.length) < 0)
        return edit_failed(lock->edit, lock->target, err);
    return beside_commit(&next, err);
}

static int delete_ref(struct edit *edit, const struct ref_move *ref, struct beside *lock,
                      struct error *err)
{
    cleanup_free char *packed = path_join(ref->git_dir, "packed-refs");
    cleanup_beside struct beside packed_lock = { edit, ref->root, packed, .fd = -1 };
    if (unpack_ref(&packed_lock, ref->name, err) < 0 ||
        edit_remove(edit, ref->root, lock->target, false, err) < 0)
        return -1;
    beside_drop(lock);
    /* An empty folder would be in the way of a ref of its name. refs/heads and its like stay. */
    struct error ignored;
    for (char *folder = path_parent(ref->name);;) {
        cleanup_free char *name = folder;
        cleanup_free char *path = path_join(ref->git_dir, name);
        if (strchr(name, '/') == strrchr(name, '/') ||
            edit_remove(edit, ref->root, path, false, &ignored) < 0)
            return 0;
        folder = path_parent(name);
    }
}

/* As with files, one ref cannot be the folder of another. */
static bool collides(const struct reftable *stack, const char *name)
{
    MAP_FOREACH (ref, &stack->values)
        if (!streq(ref->key, name) && (path_within(ref->key, name) || path_within(name, ref->key)))
            return true;
    return false;
}

/* Writes edit->table_refs as a new table, and appends its name to the list. */
static int put_table(struct edit *edit, const struct ref_move *ref, struct strv *tables,
                     struct error *err)
{
    cleanup_buf struct buf table = BUF_INIT(REFTABLE_MAX_BYTES);
    unsigned long long update = edit->stack.next_update;
    char noise[9];
    random_hex(noise, sizeof noise);
    strv_sort(&edit->table_refs);
    if (!reftable_write(&edit->stack, &edit->table_refs, &table))
        return error_set(err, EINVAL, "cannot put %s into the reftable", ref->name);
    strv_push(tables, xasprintf("0x%012llx-0x%012llx-%s.ref", update, update, noise));
    cleanup_free char *folder = path_join(ref->git_dir, "reftable");
    cleanup_free char *path = path_join(folder, tables->items[tables->count - 1]);
    struct journal_place place;
    if (edit_place(edit, ref->root, path, &place, err) < 0)
        return -1;
    cleanup_fd int fd = edit_create(edit, &place, 0666);
    return fd < 0 || fs_write_fd(fd, table.data, table.length) < 0 ? edit_failed(edit, path, err)
                                                                   : 0;
}

/* Each move replaces the table of the one before, so that many moves leave a short stack. */
static int move_in_table(struct edit *edit, const struct ref_move *ref, int git_fd,
                         const char *expected, const char *value, struct error *err)
{
    struct reftable *stack = &edit->stack;
    cleanup_free char *list_path = path_join(ref->git_dir, REFTABLE_LIST);
    cleanup_beside struct beside lock = { edit, ref->root, list_path, .fd = -1 };
    cleanup_free char *last_list = xstrdup(stack->list ? stack->list : "");
    cleanup_strv struct strv tables = { 0 };
    if (beside_make(&lock, ".lock", err) < 0)
        return -1;
    if (reftable_load(stack, git_fd) <= 0 ||
        !reftable_parse_list(cursor_of(stack->list, strlen(stack->list)), &tables))
        return error_set(err, EINVAL, "cannot read '%s'", list_path);
    if (!streq(last_list, stack->list) || edit->table_refs.count >= REFS_IN_A_TABLE)
        strv_free(&edit->table_refs);
    if (!streq(reftable_get(stack, ref->name), expected))
        return error_set(err, ESTALE, "%s moved just now", ref->name);
    if (!*expected && collides(stack, ref->name))
        return error_set(err, EEXIST, "another ref is in the way of %s", ref->name);

    cleanup_free char *replaced = NULL;
    if (edit->table_refs.count) {
        cleanup_free char *folder = path_parent(list_path);
        replaced = path_join(folder, tables.items[tables.count - 1]);
        strv_remove(&tables, tables.count - 1);
    }
    if (!strv_contains(&edit->table_refs, ref->name))
        strv_add(&edit->table_refs, ref->name);
    reftable_set(stack, ref->name, value);
    free(take_ptr(&stack->list)); /* until it is written, it is no stack that git has */
    if (put_table(edit, ref, &tables, err) < 0)
        return -1;
    strv_add(&tables, "");
    cleanup_free char *list = strv_join(&tables, "\n");
    if (fs_write_fd(lock.fd, list, strlen(list)) < 0)
        return edit_failed(edit, list_path, err);
    if (beside_commit(&lock, err) < 0)
        return -1;
    stack->list = take_ptr(&list);
    stack->next_update++;
    return replaced ? edit_remove(edit, ref->root, replaced, false, err) : 0;
}

int edit_move_ref(struct edit *edit, const struct ref_move *ref, const char *expected,
                  const char *value, struct error *err)
{
    cleanup_free char *path = path_join(ref->git_dir, ref->name);
    cleanup_fd int git_fd = tree_open_folder(edit->tree, ref->root, ref->git_dir, false);
    cleanup_beside struct beside lock = { edit, ref->root, path, .fd = -1 };
    if (git_fd < 0)
        return error_set(err, errno, "cannot open the git folder of '%s'", ref->name);
    if (faccessat(git_fd, REFTABLE_LIST, F_OK, 0) == 0)
        return move_in_table(edit, ref, git_fd, expected, value, err);
    if (beside_make(&lock, ".lock", err) < 0)
        return -1;
    struct refs_cache cache = { 0 };
    char now[REFS_VALUE_MAX];
    bool as_expected = refs_read(&cache, git_fd, ref->name, now) && streq(now, expected);
    refs_cache_free(&cache);
    if (!as_expected)
        return error_set(err, ESTALE, "%s moved just now", ref->name);
    if (!*value)
        return delete_ref(edit, ref, &lock, err);

    struct file_state state;
    cleanup_free char *line = xasprintf("%s\n", value);
    if (tree_state(edit->tree, ref->root, path, &state) == 0 && S_ISDIR(state.mode) &&
        edit_remove(edit, ref->root, path, false, err) < 0)
        return -1;
    if (fs_write_fd(lock.fd, line, strlen(line)) < 0)
        return edit_failed(edit, path, err);
    return beside_commit(&lock, err);
}
