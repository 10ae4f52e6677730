/* Accepts or drops held changes. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/apply.h"
#include "workspace/journal_copy.h"

bool held_is_meant(const struct held_entry *entry, const char *run_id,
                   const struct selection *selection)
{
    /* An agent's local settings are meant only by name. */
    return (!run_id || streq(entry->run, run_id)) &&
           (!entry->quiet || selection_reaches_into(selection, entry->path)) &&
           selection_has(selection, entry->path);
}

static int reopen(int path_fd)
{
    return open(fs_fd_link(path_fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int held_read_version(int fd, struct file_state *state, struct buf *out)
{
    cleanup_fd int path_fd = fd;
    *state = (struct file_state){ 0 };
    if (path_fd < 0)
        return errno == ENOENT ? 0 : -1;
    if (file_state_read(path_fd, "", state) < 0)
        return -1;
    if (S_ISLNK(state->mode)) {
        struct file_version version = { .state = *state };
        return copy_describe(path_fd, "", &version, out);
    }
    cleanup_fd int content_fd = S_ISREG(state->mode) ? reopen(path_fd) : -1;
    return !S_ISREG(state->mode) ? 0 : content_fd < 0 ? -1 : fs_read_fd(content_fd, out);
}

static const char *shown(const struct places *places, const struct held_entry *entry)
{
    const char *below = path_below(entry->path, places->workspace);
    return below ? below : entry->path;
}

static int write_entry(struct held *held, const struct held_entry *entry, struct edit *edit,
                       struct error *err)
{
    enum journal_root root;
    const char *path = tree_relative(edit->tree, entry->path, &root);
    if (!path || !*path)
        return error_set(err, ENOTDIR, "'%s' is no longer part of this workspace", entry->path);
    if (entry->change == HELD_DELETED)
        return edit_remove(edit, root, path, false, err);

    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    cleanup_fd int path_fd = held_open_content(held, entry->path);
    struct file_state state;
    if (path_fd < 0 || file_state_read(path_fd, "", &state) < 0)
        return error_set(err, errno, "cannot read what is held for '%s'", path);
    struct file_version version = edit_fresh_version(state.mode);
    cleanup_fd int fd = S_ISREG(state.mode) ? reopen(path_fd) : -1;
    if (S_ISLNK(state.mode) ? copy_describe(path_fd, "", &version, &space) < 0 : fd < 0)
        return error_set(err, errno, "cannot read what is held for '%s'", path);
    return edit_put(edit, root, path, &version, fd, err);
}

/* After a crash between writing a file and forgetting its entry, the host has it already. */
static bool host_has_it(struct held *held, const struct held_entry *entry)
{
    enum { COMPARE_MAX_BYTES = 64 << 20 };
    cleanup_buf struct buf ours = BUF_INIT(COMPARE_MAX_BYTES);
    cleanup_buf struct buf theirs = BUF_INIT(COMPARE_MAX_BYTES);
    struct file_state states[2];
    return held_read_version(held_open_content(held, entry->path), &states[0], &ours) == 0 &&
           held_read_version(held_open_original(held, entry->path), &states[1], &theirs) == 0 &&
           (states[0].mode & S_IFMT) == (states[1].mode & S_IFMT) && ours.length == theirs.length &&
           memcmp(buf_text(&ours), buf_text(&theirs), ours.length) == 0;
}

static int apply_entry(struct held *held, const struct held_entry *entry,
                       const struct request *request, struct edit *edit, struct outcome *outcome,
                       struct error *err)
{
    const char *path = shown(edit->places, entry);
    const char *action = entry->change == HELD_DELETED ? "remove" : "write";
    if (entry->host_changed && !request->force && !host_has_it(held, entry)) {
        outcome_conflict(outcome, path, "changed on the host since the cell changed it");
        return 0;
    }
    if (!request->dry_run && write_entry(held, entry, edit, err) < 0) {
        if (err->code != ENOTDIR && err->code != EISDIR && err->code != ENOTEMPTY)
            return -1;
        outcome_conflict(outcome, path, err->message);
        return 0;
    }
    if (!request->dry_run &&
        (edit_note(edit, action, path, err) < 0 || held_applied(held, entry->path, err) < 0))
        return -1;
    outcome_change(outcome, action, path, entry->why);
    return 0;
}

int apply_held(const struct places *places, const char *run_id, const struct request *request,
               struct outcome *outcome, struct error *err)
{
    cleanup_held_list struct held_list list = { 0 };
    cleanup_held struct held *held = held_open(places, err);
    if (!held || held_list(held, &list, err) < 0)
        return -1;
    const char *of = NULL;
    for (size_t i = 0; i < list.count; i++)
        if (held_is_meant(&list.items[i], run_id, &request->selection))
            of = !of || streq(of, list.items[i].run) ? list.items[i].run : "";

    if (of && held_in_use(held))
        say("warning: a run is still going, and may have changed held files since you saw them; "
            "'riegel diff ID' shows what an apply wrote");

    struct tree tree;
    tree_open_places(&tree, places);
    struct edit edit = { places, &tree, "apply", .of = of && *of ? of : NULL };
    int result = 0;
    /* Deletions first: a file may take the place of a folder's last entry, or the reverse. */
    for (int deleting = 1; deleting >= 0; deleting--)
        for (size_t i = 0; result == 0 && i < list.count; i++)
            if ((list.items[i].change == HELD_DELETED) == deleting &&
                held_is_meant(&list.items[i], run_id, &request->selection))
                result = apply_entry(held, &list.items[i], request, &edit, outcome, err);
    struct error closing;
    int status = result < 0 ? 2 : outcome->conflicts > 0;
    return edit_finish(&edit, status, outcome->record_id, result < 0 ? &closing : err) < 0 ? -1
                                                                                           : result;
}

static int keep_copy(struct held *held, const struct held_entry *entry, struct edit *edit,
                     struct error *err)
{
    cleanup_fd int path_fd = held_open_content(held, entry->path);
    struct file_state state;
    if (path_fd < 0 || file_state_read(path_fd, "", &state) < 0 || !S_ISREG(state.mode))
        return 0;
    if (edit_note(edit, "drop", shown(edit->places, entry), err) < 0)
        return -1;
    const char *path = shown(edit->places, entry);
    cleanup_free char *name = xasprintf("dropped/%s.held", path + (*path == '/'));
    cleanup_free char *folder = path_parent(name);
    cleanup_fd int folder_fd = fs_make_dirs(record_fd(edit->record), folder, 0700);
    cleanup_fd int to_fd = fs_open(folder_fd, path_base(name), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cleanup_fd int from_fd = reopen(path_fd);
    if (to_fd < 0 || from_fd < 0 || copy_content(from_fd, to_fd) < 0)
        return error_set(err, errno, "cannot keep a copy of what is held for '%s'", path);
    return 0;
}

int discard_held(const struct places *places, const char *run_id, const struct request *request,
                 struct edit *edit, struct outcome *outcome, struct error *err)
{
    cleanup_held_list struct held_list list = { 0 };
    cleanup_held struct held *held = held_open(places, err);
    if (!held || held_list(held, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const struct held_entry *entry = &list.items[i];
        if (!held_is_meant(entry, run_id, &request->selection))
            continue;
        if (!request->dry_run && ((edit && keep_copy(held, entry, edit, err) < 0) ||
                                  held_drop(held, entry->path, err) < 0))
            return -1;
        outcome_change(outcome, "drop", shown(places, entry),
                       edit && entry->change != HELD_DELETED ? "a copy stays in the undo's record"
                                                             : NULL);
    }
    return 0;
}
