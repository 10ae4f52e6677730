/* Stores and searches what a run changed. */
#include "changes/set.h"

#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "changes/git_paths.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_refs.h"

#include <sys/stat.h>

static const char magic[] = "riegel changes\n";

/* A stored name starts with "refs/". This is git's own stand-in for a reftable's HEAD. */
#define STORED_HEAD "refs/heads/.invalid"

enum { ITEM_CHANGE = 1, ITEM_MOVE };

void change_set_free(struct change_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free(set->items[i].path);
        free(set->items[i].source);
    }
    for (size_t i = 0; i < set->move_count; i++) {
        free(set->moves[i].git_dir);
        free(set->moves[i].name);
        free(set->moves[i].old);
        free(set->moves[i].new);
    }
    free(set->items);
    free(set->moves);
    buf_free(&set->bytes);
    *set = (struct change_set){ 0 };
}

void change_set_begin(struct buf *out)
{
    buf_put_text(out, magic);
    buf_put_u32(out, CHANGES_FORMAT);
}

static void put_path(struct buf *out, enum journal_root root, const char *path)
{
    buf_put_u8(out, (uint8_t)root);
    buf_put_string(out, path);
}

static bool get_path(struct cursor *in, enum journal_root *root, char **path)
{
    char text[PATH_MAX];
    if (!journal_path_unpack(root, text, in))
        return false;
    *path = xstrdup(text);
    return true;
}

void change_pack(const struct change *change, struct buf *out)
{
    buf_put_u8(out, ITEM_CHANGE);
    put_path(out, change->root, change->path);
    put_path(out, change->source_root, change->source);
    buf_put_u8(out, (uint8_t)change->flags);
    file_version_pack(&change->before, out);
    file_state_pack(&change->after, out);
    buf_put_u64(out, change->fingerprint);
}

static bool get_change(struct cursor *in, struct change *change)
{
    uint8_t flags;
    if (!get_path(in, &change->root, &change->path) ||
        !get_path(in, &change->source_root, &change->source) || !cursor_get_u8(in, &flags))
        return false;
    change->flags = flags;
    if (!*change->source)
        free(take_ptr(&change->source));
    return file_version_unpack(&change->before, in) && file_state_unpack(&change->after, in) &&
           cursor_get_u64(in, &change->fingerprint);
}

void ref_move_pack(const struct ref_move *move, struct buf *out)
{
    buf_put_u8(out, ITEM_MOVE);
    put_path(out, move->root, move->git_dir);
    put_path(out, move->root, streq(move->name, "HEAD") ? STORED_HEAD : move->name);
    buf_put_string(out, move->old);
    buf_put_string(out, move->new);
    buf_put_u8(out, move->foreign);
}

static bool get_value(struct cursor *in, char **value)
{
    return cursor_dup_string(in, value) && (!**value || refs_is_value(*value));
}

static bool get_move(struct cursor *in, struct ref_move *move)
{
    uint8_t foreign;
    if (!get_path(in, &move->root, &move->git_dir) || !get_path(in, &move->root, &move->name) ||
        !starts_with(move->name, "refs/") || !get_value(in, &move->old) ||
        !get_value(in, &move->new) || !cursor_get_u8(in, &foreign))
        return false;
    if (streq(move->name, STORED_HEAD))
        text_copy(move->name, sizeof STORED_HEAD, "HEAD");
    move->foreign = foreign;
    return true;
}

/* A slash sorts first, so that nothing comes between a folder and what is in it. */
static int compare_paths(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    int left = *a == '/' ? 1 : *a ? (unsigned char)*a + 1 : 0;
    int right = *b == '/' ? 1 : *b ? (unsigned char)*b + 1 : 0;
    return left - right;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return a->root != b->root ? (int)a->root - (int)b->root : compare_paths(a->path, b->path);
}

static int compare_moves(const void *left, const void *right)
{
    const struct ref_move *a = left;
    const struct ref_move *b = right;
    int order = a->root != b->root ? (int)a->root - (int)b->root : strcmp(a->git_dir, b->git_dir);
    return order ? order : strcmp(a->name, b->name);
}

int change_set_parse(struct change_set *set, struct buf *bytes, struct error *err)
{
    *set = (struct change_set){ .bytes = *bytes };
    *bytes = BUF_INIT(bytes->max);
    struct cursor in = buf_cursor(&set->bytes);
    uint32_t format = 0;
    bool whole = cursor_skip_text(&in, magic) && cursor_get_u32(&in, &format);
    if (places_check_format(err, "the list of changes", format, CHANGES_FORMAT) < 0)
        return -1;
    for (uint8_t item; whole && cursor_get_u8(&in, &item);) {
        if (item == ITEM_CHANGE)
            whole = get_change(&in, ARRAY_PUSH(set->items, set->count));
        else
            whole = item == ITEM_MOVE && get_move(&in, ARRAY_PUSH(set->moves, set->move_count));
    }
    if (!whole) {
        change_set_free(set);
        return error_set(err, 0, "the list of changes is damaged");
    }
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, compare_changes);
    if (set->move_count)
        qsort(set->moves, set->move_count, sizeof *set->moves, compare_moves);
    return 0;
}

const struct change *change_find(const struct change_set *set, enum journal_root root,
                                 const char *path)
{
    struct change key = { .root = root, .path = (char *)path };
    return set->count ? bsearch(&key, set->items, set->count, sizeof key, compare_changes) : NULL;
}

const struct ref_move *ref_move_find(const struct change_set *set, enum journal_root root,
                                     const char *git_dir, const char *name)
{
    struct ref_move key = { .root = root, .git_dir = (char *)git_dir, .name = (char *)name };
    return set->move_count ? bsearch(&key, set->moves, set->move_count, sizeof key, compare_moves)
                           : NULL;
}

size_t change_subtree_end(const struct change_set *set, size_t index)
{
    const struct change *top = &set->items[index];
    while (index < set->count && set->items[index].root == top->root &&
           path_within(set->items[index].path, top->path))
        index++;
    return index;
}

bool change_same_stamp(const struct file_state *a, const struct file_state *b)
{
    if (a->mode != b->mode)
        return false;
    return !a->mode || S_ISDIR(a->mode) ||
           (a->size == b->size && a->modified.tv_sec == b->modified.tv_sec &&
            a->modified.tv_nsec == b->modified.tv_nsec);
}

static bool same_bytes(struct cursor a, struct cursor b)
{
    return a.left == b.left && (!a.left || memcmp(a.at, b.at, a.left) == 0);
}

bool change_same_details(const struct file_version *old, const struct file_version *now)
{
    return (old->state.gid == now->state.gid || old->state.gid == COPY_UNKNOWN_ID) &&
           same_bytes(old->link_text, now->link_text) && same_bytes(old->xattrs, now->xattrs);
}

bool change_matters(const struct change *change)
{
    if (S_ISDIR(change->after.mode) && change->after.mode == change->before.state.mode)
        return false;
    enum git_role role = git_path_of(change->root, change->path).role;
    if (role == GIT_ROLE_OBJECT)
        return change->before.state.mode && change->before.state.size != change->after.size;
    return role != GIT_ROLE_SCRATCH && !(change->flags & CHANGE_SAME_INDEX);
}

bool change_set_matters(const struct change_set *set)
{
    for (size_t i = 0; i < set->move_count; i++)
        if (!streq(set->moves[i].old, set->moves[i].new))
            return true;
    for (size_t i = 0; i < set->count; i++)
        if (change_matters(&set->items[i]))
            return true;
    return false;
}
