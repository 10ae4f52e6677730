/* Turns a run's changed files, and the held ones, into entries of a diff. */
#include "base/path.h"
#include "base/text.h"
#include "changes/apply.h"
#include "changes/diff.h"
#include "changes/git_paths.h"
#include "changes/guard.h"

struct walk {
    struct diff *diff;
    struct subject *subject;
    struct guard guard;
    struct map ignored, tracked;
    struct map arrivals; /* the tree_keys of renamed files' new names */
    /* The folder whose changes are being counted instead of listed. */
    char *folded;
    const char *folded_kind;
    enum journal_root folded_root;
    size_t added, modified, deleted;
};

static uint32_t file_mode(uint32_t mode)
{
    return S_ISDIR(mode) ? 0 : mode;
}

static const char *state_of(const struct subject *subject)
{
    return subject->staged ? "staged" : NULL;
}

static int unfold(struct walk *walk, struct error *err)
{
    cleanup_free char *folder = take_ptr(&walk->folded);
    if (!folder || !(walk->added + walk->modified + walk->deleted))
        return 0;
    cleanup_free char *path = outcome_path(&walk->subject->host, walk->folded_root, folder);
    cleanup_free char *note =
        xasprintf("%s; %zu added, %zu modified, %zu deleted", walk->folded_kind, walk->added,
                  walk->modified, walk->deleted);
    const struct change *top = change_find(&walk->subject->set, walk->folded_root, folder);
    struct diff_entry entry = {
        .kind = DIFF_FOLDER,
        .path = path,
        .state = state_of(walk->subject),
        .note = note,
        .old_mode = top ? top->before.state.mode : S_IFDIR,
        .new_mode = top ? top->after.mode : S_IFDIR,
    };
    walk->added = walk->modified = walk->deleted = 0;
    return diff_queue(walk->diff, &entry, NULL, NULL, err);
}

static void try_fold(struct walk *walk, const struct change *change, size_t length,
                     const char *kind)
{
    cleanup_free char *folder = xstrndup(change->path, length);
    cleanup_free char *absolute = tree_absolute(&walk->subject->host, change->root, folder);
    if (walk->folded || selection_reaches_into(walk->diff->selection, absolute))
        return;
    walk->folded = take_ptr(&folder);
    walk->folded_root = change->root;
    walk->folded_kind = kind;
}

/* The length of the outermost ignored folder above the change, or 0. */
static size_t ignored_above(const struct walk *walk, const struct change *change)
{
    const char *path = change->path;
    for (const char *slash = path;
         change->root == JOURNAL_WORKSPACE && (slash = strchr(slash, '/')); slash++)
        if (map_find(&walk->ignored, path, (size_t)(slash - path)))
            return (size_t)(slash - path);
    return 0;
}

static void fold_if_due(struct walk *walk, const struct change *change)
{
    const char *path = change->path;
    size_t ignored = walk->folded ? 0 : ignored_above(walk, change);
    if (ignored)
        try_fold(walk, change, ignored, "ignored");
    if (S_ISDIR(change->before.state.mode) != S_ISDIR(change->after.mode) &&
        git_path_of(change->root, path).role == GIT_ROLE_OTHER &&
        (streq(path_base(path), ".git") || !*path))
        try_fold(walk, change, strlen(path), "git folder");
}

/* Of git's own files, those that a person might edit. The rest shows as refs and commits. */
static bool is_worth_showing(const struct walk *walk, const struct change *change)
{
    static const char *const names[] = { ".git",    "config",     "config.worktree", "alternates",
                                         "exclude", "attributes", "commondir",       "grafts" };
    struct git_path git = git_path_of(change->root, change->path);
    cleanup_free char *dot_git = path_join(walk->subject->places.workspace, ".git");
    if (git.role == GIT_ROLE_NONE || selection_reaches_into(walk->diff->selection, dot_git))
        return true;
    if (git.role == GIT_ROLE_REF)
        return !walk->subject->staged;
    for (size_t i = 0; git.role == GIT_ROLE_OTHER && i < ARRAY_SIZE(names); i++)
        if (streq(path_base(change->path), names[i]))
            return true;
    return starts_with(git.name, "hooks/") && !ends_with(git.name, ".sample");
}

static int queue_folder(struct walk *walk, size_t index, struct diff_entry *entry,
                        struct error *err)
{
    const struct change_set *set = &walk->subject->set;
    const struct change *change = &set->items[index];
    uint32_t before = change->before.state.mode;
    bool empty = index + 1 == set->count || !path_within(set->items[index + 1].path, change->path);
    if (entry->in_git || before == change->after.mode ||
        (!(before && change->after.mode) && !empty))
        return 0;
    cleanup_free char *note =
        before && change->after.mode
            ? xasprintf("mode %04o -> %04o", before & 07777, change->after.mode & 07777)
            : xstrdup(before ? "empty; deleted" : "empty; added");
    entry->kind = DIFF_FOLDER;
    entry->note = note;
    entry->old_mode = before;
    entry->new_mode = change->after.mode;
    return diff_queue(walk->diff, entry, NULL, NULL, err);
}

static int queue_content(struct walk *walk, const struct change *change, struct diff_entry *entry,
                         struct error *err)
{
    cleanup_buf struct buf old = BUF_INIT(DIFF_MAX_BYTES);
    cleanup_buf struct buf new = BUF_INIT(DIFF_MAX_BYTES);
    unsigned long long old_size = entry->old_mode ? change->before.state.size : 0;
    unsigned long long new_size = entry->new_mode ? change->after.size : 0;
    bool exact = true;
    if (old_size > DIFF_MAX_BYTES || new_size > DIFF_MAX_BYTES) {
        cleanup_free char *note =
            xasprintf("too large to show, %llu -> %llu bytes", old_size, new_size);
        entry->note = note;
        entry->unshown = true;
        return diff_queue(walk->diff, entry, NULL, NULL, err);
    }
    if (subject_read_before(walk->subject, change, &old) < 0 ||
        subject_read_after(walk->subject, change, &new, &exact) < 0) {
        entry->note = "its content is no longer there to show";
        entry->unshown = true;
        return diff_queue(walk->diff, entry, NULL, NULL, err);
    }
    if (!exact)
        entry->note = "changed again since the run; shown as it is now";
    else if (change->flags & CHANGE_FOREIGN)
        entry->note = "also changed from outside the run";
    return diff_queue(walk->diff, entry, &old, &new, err);
}

static const struct change *renamed_to(const struct subject *subject, const struct change *change)
{
    const struct change *to = change->source && !file_mode(change->after.mode) && !subject->staged
                                  ? change_find(&subject->set, change->source_root, change->source)
                                  : NULL;
    return to && !to->before.state.mode && S_ISREG(to->after.mode) && !(to->flags & CHANGE_FOREIGN)
               ? to
               : NULL;
}

static int queue_change(struct walk *walk, size_t index, struct error *err)
{
    struct subject *subject = walk->subject;
    const struct change *change = &subject->set.items[index];
    cleanup_free char *path = outcome_path(&subject->host, change->root, change->path);
    cleanup_free char *key = tree_key(change->root, change->path);
    struct diff_entry entry = {
        .path = path,
        .state = state_of(subject),
        .in_git = git_path_of(change->root, change->path).role != GIT_ROLE_NONE,
        .old_mode = file_mode(change->before.state.mode),
        .new_mode = file_mode(change->after.mode),
    };
    if (!entry.old_mode && !entry.new_mode)
        return queue_folder(walk, index, &entry, err);
    struct name_verdict verdict = { 0 };
    if (subject->staged && guard_classify(&walk->guard, change, entry.new_mode, &verdict, err) < 0)
        return -1;
    entry.why = verdict.class >= NAME_HELD ? verdict.rule : NULL;
    const struct change *to = renamed_to(subject, change);
    cleanup_free char *to_key = to ? tree_key(to->root, to->path) : NULL;
    if (to && map_has(&walk->arrivals, to_key)) {
        cleanup_free char *new_path = outcome_path(&subject->host, to->root, to->path);
        entry.from = path;
        entry.path = new_path;
        entry.new_mode = to->after.mode;
        return diff_queue(walk->diff, &entry, NULL, NULL, err);
    }
    if (map_has(&walk->arrivals, key))
        return 0;
    return walk->diff->names_only ? diff_queue(walk->diff, &entry, NULL, NULL, err)
                                  : queue_content(walk, change, &entry, err);
}

/* A rename is listed at its old name; if that is folded away, the new one shows as added. */
static void find_arrivals(struct walk *walk)
{
    const struct change_set *set = &walk->subject->set;
    for (size_t i = 0; !walk->diff->selection->paths.count && i < set->count; i++) {
        const struct change *to = renamed_to(walk->subject, &set->items[i]);
        cleanup_free char *key = to ? tree_key(to->root, to->path) : NULL;
        if (key && !ignored_above(walk, &set->items[i]) &&
            git_path_of(set->items[i].root, set->items[i].path).role == GIT_ROLE_NONE)
            map_put(&walk->arrivals, key, NULL);
    }
}

static int visit_change(struct walk *walk, size_t index, struct error *err)
{
    const struct change *change = &walk->subject->set.items[index];
    cleanup_free char *absolute = tree_absolute(&walk->subject->host, change->root, change->path);
    cleanup_free char *key = tree_key(change->root, change->path);
    if (subject_is_dropped(walk->subject, key) || !selection_has(walk->diff->selection, absolute))
        return 0;
    if (walk->folded &&
        (change->root != walk->folded_root || !path_within(change->path, walk->folded)) &&
        unfold(walk, err) < 0)
        return -1;
    fold_if_due(walk, change);
    struct name_verdict verdict = { 0 };
    if (walk->folded && walk->subject->staged && !S_ISDIR(change->after.mode) &&
        guard_classify(&walk->guard, change, change->after.mode, &verdict, err) < 0)
        return -1;
    if (!walk->folded || map_has(&walk->tracked, change->path) || verdict.class == NAME_HELD)
        return is_worth_showing(walk, change) ? queue_change(walk, index, err) : 0;
    bool was = file_mode(change->before.state.mode);
    bool is = file_mode(change->after.mode);
    walk->added += is && !was;
    walk->modified += is && was;
    walk->deleted += was && !is;
    return 0;
}

int diff_files(struct diff *diff, struct subject *subject, struct error *err)
{
    struct walk walk = { diff, subject, .guard.subject = subject };
    diff_find_ignored(diff, subject, &walk.ignored);
    if (walk.ignored.count)
        diff_find_tracked(subject, &walk.tracked);
    find_arrivals(&walk);
    int result = 0;
    for (size_t i = 0; result == 0 && i < subject->set.count; i++)
        result = visit_change(&walk, i, err);
    if (result == 0)
        result = unfold(&walk, err) < 0 ? -1 : diff_flush(diff, err);
    free(walk.folded);
    map_free(&walk.ignored);
    map_free(&walk.tracked);
    map_free(&walk.arrivals);
    guard_free(&walk.guard);
    return result;
}

static int queue_held(struct diff *diff, struct held *held, const struct held_entry *item,
                      const char *path, struct error *err)
{
    cleanup_buf struct buf old = BUF_INIT(DIFF_MAX_BYTES);
    cleanup_buf struct buf new = BUF_INIT(DIFF_MAX_BYTES);
    struct file_state before;
    struct file_state after;
    int old_read = held_read_version(held_open_original(held, item->path), &before, &old);
    int new_read = held_read_version(held_open_content(held, item->path), &after, &new);
    struct diff_entry entry = {
        .path = path,
        .state = "held",
        .why = item->why,
        .note = item->host_changed ? "the host's file has changed since" : NULL,
        .old_mode = before.mode,
        .new_mode = after.mode,
    };
    if (old_read == 0 && new_read == 0)
        return diff_queue(diff, &entry, &old, &new, err);
    entry.note = "too large to show, or unreadable";
    entry.unshown = true;
    return diff_queue(diff, &entry, NULL, NULL, err);
}

int diff_held(struct diff *diff, const struct places *places, const char *run_id, struct error *err)
{
    cleanup_held_list struct held_list list = { 0 };
    cleanup_held struct held *held = held_open(places, err);
    if (!held || held_list(held, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const struct held_entry *item = &list.items[i];
        const char *below = path_below(item->path, places->workspace);
        if (held_is_meant(item, run_id, diff->selection) &&
            queue_held(diff, held, item, below ? below : item->path, err) < 0)
            return -1;
    }
    return diff_flush(diff, err);
}
