/* Tells which refs a run moved in reftables, by comparing each stack before and after. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/git_paths.h"
#include "changes/subject.h"
#include "git/ref_name.h"
#include "git/reftable.h"
#include "workspace/journal_refs.h"

static int read_side(struct subject *subject, enum journal_root root, const char *path, bool after,
                     struct buf *out)
{
    const struct change *change = change_find(&subject->set, root, path);
    if (change && after && S_ISREG(change->after.mode))
        return tree_read(subject->staged ? &subject->upper : &subject->host, root, path, out);
    if (change && S_ISREG(change->before.state.mode))
        return subject_read_before(subject, change, out);
    return tree_read(&subject->host, root, path, out);
}

/* Returns whether every table was read. One is gone if git has merged it outside the run. */
static bool read_stack(struct subject *subject, const struct change *list, bool after,
                       struct reftable *stack)
{
    cleanup_buf struct buf bytes = BUF_INIT(REFTABLE_MAX_BYTES);
    cleanup_strv struct strv names = { 0 };
    cleanup_free char *folder = path_parent(list->path);
    bool whole = read_side(subject, list->root, list->path, after, &bytes) == 0 &&
                 reftable_parse_list(buf_cursor(&bytes), &names);
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *path = path_join(folder, names.items[i]);
        buf_reset(&bytes);
        if (read_side(subject, list->root, path, after, &bytes) < 0 ||
            !reftable_add(stack, buf_cursor(&bytes)))
            whole = false;
        if (bytes.overflow || stack->bytes > REFTABLE_MAX_BYTES)
            return false;
    }
    return whole;
}

static bool is_fit_value(const char *value)
{
    return !*value || (strlen(value) < REFS_VALUE_MAX && refs_is_value(value));
}

static void emit(struct ref_move move, const char *name, const char *old, const char *new,
                 struct buf *out)
{
    if (streq(old, new) || !(streq(name, "HEAD") || git_is_ref_name(name)) || !is_fit_value(old) ||
        !is_fit_value(new))
        return;
    move.name = (char *)name;
    move.old = (char *)old;
    move.new = (char *)new;
    ref_move_pack(&move, out);
}

bool seal_table_was_shared(const struct subject *subject, const struct change *list)
{
    return (list->flags & CHANGE_FOREIGN) ||
           (record_is_run(&subject->info) &&
            list->before.state.changed_ns >= subject->info.started_us * 1000);
}

static void compare(struct subject *subject, const struct change *list, struct buf *out)
{
    cleanup_reftable struct reftable before = { 0 };
    cleanup_reftable struct reftable after = { 0 };
    cleanup_free char *folder = path_parent(list->path);
    cleanup_free char *git_dir = path_parent(folder);
    bool whole_before = read_stack(subject, list, false, &before);
    bool whole_after = read_stack(subject, list, true, &after);
    const struct ref_move move = {
        .root = list->root,
        .git_dir = git_dir,
        .foreign = !whole_before || !whole_after || seal_table_was_shared(subject, list),
    };
    /* Without its old value a ref would pass for a new one, which a forced undo deletes. */
    MAP_FOREACH (ref, &after.values)
        if (whole_before || subject->staged || map_has(&before.values, ref->key))
            emit(move, ref->key, reftable_get(&before, ref->key), ref->value, out);
    MAP_FOREACH (ref, &before.values)
        if (whole_after && !map_has(&after.values, ref->key))
            emit(move, ref->key, ref->value, "", out);
}

void seal_tables(struct subject *subject, struct buf *out)
{
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        if (S_ISREG(change->before.state.mode) && S_ISREG(change->after.mode) &&
            ends_with(change->path, REFTABLE_LIST) &&
            streq(git_path_of(change->root, change->path).name, REFTABLE_LIST) &&
            git_path_of(change->root, change->path).role == GIT_ROLE_REFTABLE)
            compare(subject, change, out);
    }
}
