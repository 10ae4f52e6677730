/* Brings a staged run's commits to the host: objects are added, and refs only move forward. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/apply.h"
#include "changes/commits.h"
#include "changes/git_paths.h"
#include "changes/host_git.h"
#include "changes/ref_reader.h"

enum { STASH_LOG_MAX_BYTES = 16 << 20 };

struct transfer {
    struct subject *subject;
    bool dry_run;
    struct edit *edit;
    struct outcome *outcome;
    struct host_git git;
    struct ref_reader refs;
    char *borrowed; /* the tree_key of the git folder that `git` reads */
    /* The work tree's own git folder. */
    enum journal_root own_root;
    const char *own_dir;
    struct map parked; /* the names of the workspace's refs that did not move */
};

/* Only what is named after its own content, so that nothing the host has can be displaced. */
static bool is_object(const char *name)
{
    static const char hex[] = "0123456789abcdef";
    const char *base = path_base(name);
    size_t digits = strspn(base, hex);
    if (starts_with(name, "objects/pack/pack-"))
        return base == name + strlen("objects/pack/") &&
               (ends_with(base, ".pack") || ends_with(base, ".idx") ||
                ends_with(base, ".promisor"));
    if (starts_with(name, "objects/"))
        return base == name + strlen("objects/ab/") && !base[digits] && digits >= 38;
    if (starts_with(name, "sharedindex."))
        return base == name;
    return starts_with(name, "lfs/objects/") && !base[digits] && digits == 64;
}

/* Backwards, so that a pack is there before its index. */
static int add_objects(struct transfer *transfer, struct error *err)
{
    struct subject *subject = transfer->subject;
    for (size_t i = subject->set.count; i-- > 0;) {
        const struct change *change = &subject->set.items[i];
        struct git_path git = git_path_of(change->root, change->path);
        struct file_state now;
        struct file_state folder;
        cleanup_free char *git_dir = xstrndup(change->path, (size_t)(git.name - change->path));
        cleanup_free char *head = xasprintf("%sHEAD", git_dir);
        if (git.role != GIT_ROLE_OBJECT || !S_ISREG(change->after.mode) || !is_object(git.name) ||
            tree_state(&subject->host, change->root, head, &folder) < 0 || !folder.mode ||
            tree_state(&subject->host, change->root, change->path, &now) < 0 || now.mode)
            continue;
        struct file_version version = edit_fresh_version(S_IFREG | 0444);
        cleanup_fd int fd = tree_open_file(&subject->upper, change->root, change->path);
        if (fd < 0)
            return error_set(err, errno, "cannot read the staged '%s'", change->path);
        if (edit_put(transfer->edit, change->root, change->path, &version, fd, err) < 0)
            return -1;
    }
    return 0;
}

static int borrow(struct transfer *transfer, const struct ref_move *move, struct error *err)
{
    struct subject *subject = transfer->subject;
    cleanup_free char *key = tree_key(move->root, move->git_dir);
    if (transfer->borrowed && streq(transfer->borrowed, key))
        return 0;
    host_git_close(&transfer->git);
    free(transfer->borrowed);
    transfer->borrowed = take_ptr(&key);
    if (host_git_borrow(&transfer->git, &subject->host, move->root, move->git_dir, move->new, err) <
        0)
        return -1;
    return transfer->dry_run ? host_git_borrow(&transfer->git, &subject->upper, move->root,
                                               move->git_dir, move->new, err)
                             : 0;
}

static bool git_agrees(struct transfer *transfer, const char *const *words)
{
    struct error ignored;
    return host_git_run(&transfer->git, words, NULL, NULL, &ignored) == 0;
}

static bool is_ancestor(struct transfer *transfer, const char *older, const char *newer)
{
    return host_git_is_id(older) &&
           git_agrees(transfer, GIT_WORDS("merge-base", "--is-ancestor", older, newer));
}

static bool read_ref(struct transfer *transfer, const struct ref_move *ref,
                     char value[REFS_VALUE_MAX])
{
    return ref_reader_get(&transfer->refs, &transfer->subject->host, ref->root, ref->git_dir,
                          ref->name, value);
}

/* Whether git has all that a new value needs: 1, 0 or -1. What the ref's present value and HEAD
 * reach is taken to be there, which keeps this from reading the whole history. */
static int has_objects(struct transfer *transfer, const struct ref_move *move, const char *now,
                       struct error *err)
{
    struct ref_move ref = { move->root, move->git_dir, .name = "HEAD" };
    char head[REFS_VALUE_MAX] = "";
    char tip[REFS_VALUE_MAX] = "";
    cleanup_buf struct buf tips = BUF_INIT(SIZE_MAX);
    struct error ignored;
    if (borrow(transfer, move, err) < 0)
        return -1;
    if (read_ref(transfer, &ref, head) && starts_with(head, "ref: ")) {
        ref.name = head + strlen("ref: ");
        if (!read_ref(transfer, &ref, tip))
            tip[0] = '\0';
    }
    const char *const known[] = { now, head, tip };
    buf_printf(&tips, "%s\n", move->new);
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (host_git_is_id(known[i]))
            buf_printf(&tips, "^%s\n", known[i]);
    if (host_git_run(&transfer->git, GIT_WORDS("rev-list", "--quiet", "--objects", "--stdin"),
                     &tips, NULL, &ignored) == 0)
        return 1;
    map_put(&transfer->parked, move->name, NULL);
    outcome_conflict(transfer->outcome, move->name, "some of its objects are missing");
    return 0;
}

static int park(struct transfer *transfer, const struct ref_move *move, const char *why,
                struct error *err)
{
    cleanup_free char *name =
        xasprintf("refs/riegel/%s/%s", transfer->subject->info.id,
                  move->name + (starts_with(move->name, "refs/") ? strlen("refs/") : 0));
    cleanup_free char *detail = xasprintf("%s, so the run's is kept as %s", why, name);
    struct ref_move parked = *move;
    char now[REFS_VALUE_MAX];
    parked.name = name;
    if (subject_in_own_git(transfer->subject, move->root, move->git_dir))
        map_put(&transfer->parked, move->name, NULL);
    if (read_ref(transfer, &parked, now) && streq(now, move->new))
        return 0;
    if (!transfer->dry_run && edit_move_ref(transfer->edit, &parked, "", move->new, err) < 0)
        return -1;
    outcome_change(transfer->outcome, "park", move->name, detail);
    return 0;
}

static bool is_everyday_ref(const char *name)
{
    return starts_with(name, "refs/heads/") || starts_with(name, "refs/tags/") ||
           starts_with(name, "refs/remotes/") || starts_with(name, "refs/notes/");
}

/* Moving the branch of another work tree would leave its files and index behind. */
static bool is_checked_out_elsewhere(struct transfer *transfer, const struct ref_move *move)
{
    struct tree *host = &transfer->subject->host;
    cleanup_free char *worktrees = path_join(move->git_dir, "worktrees");
    cleanup_free char *wanted = xasprintf("ref: %s", move->name);
    cleanup_strv struct strv names = { 0 };
    if (!subject_in_own_git(transfer->subject, move->root, move->git_dir) ||
        tree_list(host, move->root, worktrees, &names) < 0)
        return false;
    for (size_t i = 0; i <= names.count; i++) {
        cleanup_free char *folder =
            i < names.count ? path_join(worktrees, names.items[i]) : xstrdup(move->git_dir);
        cleanup_ref_reader struct ref_reader refs = { .table.last = "HEAD" };
        char head[REFS_VALUE_MAX];
        if (!(transfer->own_dir && streq(folder, transfer->own_dir)) &&
            ref_reader_get(&refs, host, move->root, folder, "HEAD", head) && streq(head, wanted))
            return true;
    }
    return false;
}

/* Only the newest stash is the ref's value. The others are lines of its log: OLD NEW WHO... */
static int park_older_stashes(struct transfer *transfer, const struct ref_move *move,
                              struct error *err)
{
    cleanup_free char *path = path_join(move->git_dir, "logs/refs/stash");
    const struct change *log = change_find(&transfer->subject->set, move->root, path);
    cleanup_buf struct buf before = BUF_INIT(STASH_LOG_MAX_BYTES);
    cleanup_buf struct buf after = BUF_INIT(STASH_LOG_MAX_BYTES);
    bool exact;
    if (!log || subject_read_before(transfer->subject, log, &before) < 0 ||
        subject_read_after(transfer->subject, log, &after, &exact) < 0)
        return 0;
    struct cursor in = buf_cursor(&after);
    for (struct cursor line, old, new; cursor_get_until(&in, '\n', &line);) {
        char id[REFS_VALUE_MAX];
        if (!cursor_get_until(&line, ' ', &old) || !cursor_get_until(&line, ' ', &new) ||
            !cursor_to_text(new, id, sizeof id) || !host_git_is_id(id) || streq(id, move->new) ||
            strstr(buf_text(&before), id) ||
            !git_agrees(transfer, GIT_WORDS("rev-list", "--quiet", "--objects", "--no-walk", id)))
            continue;
        cleanup_free char *name = xasprintf("refs/stash-%.10s", id);
        struct ref_move older = *move;
        older.name = name;
        older.new = id;
        if (park(transfer, &older, "apply leaves the stash alone", err) < 0)
            return -1;
    }
    return 0;
}

static int apply_move(struct transfer *transfer, const struct ref_move *move, struct error *err)
{
    char now[REFS_VALUE_MAX];
    if (move == subject_head_move(transfer->subject))
        return 0;
    if (!host_git_is_id(move->new)) {
        outcome_note(transfer->outcome, move->name,
                     *move->new ? "a symbolic ref is not applied" : "apply deletes no ref");
        return 0;
    }
    if (!read_ref(transfer, move, now))
        return error_set(err, 0, "cannot read %s", move->name);
    if (streq(now, move->new))
        return 0;
    int whole = has_objects(transfer, move, now, err);
    if (whole <= 0)
        return whole;
    if (streq(move->name, "refs/stash"))
        return park_older_stashes(transfer, move, err) < 0
                   ? -1
                   : park(transfer, move, "apply leaves the stash alone", err);
    if (move->foreign || !streq(now, move->old))
        return host_git_is_id(now) && is_ancestor(transfer, move->new, now)
                   ? 0
                   : park(transfer, move, "the host has moved it", err);
    if (!is_everyday_ref(move->name) || (*now && starts_with(move->name, "refs/tags/")))
        return park(transfer, move, "apply does not write such a ref", err);
    if (*now && !is_ancestor(transfer, now, move->new))
        return park(transfer, move, "the run has rewritten it", err);
    if (is_checked_out_elsewhere(transfer, move))
        return park(transfer, move, "another work tree has it checked out", err);
    if (!transfer->dry_run && edit_move_ref(transfer->edit, move, now, move->new, err) < 0)
        return err->code == ESTALE ? park(transfer, move, "the host has moved it", err) : -1;
    cleanup_free char *new = ref_value_text(move->new);
    cleanup_free char *detail = xasprintf("to %s", new);
    outcome_change(transfer->outcome, "move", move->name, detail);
    return 0;
}

static bool read_head(struct transfer *transfer, char value[REFS_VALUE_MAX])
{
    const struct ref_move head = { transfer->own_root, (char *)transfer->own_dir, .name = "HEAD" };
    return read_ref(transfer, &head, value) && *value;
}

static int write_head(struct transfer *transfer, const char *host, const char *cell,
                      struct error *err)
{
    struct subject *subject = transfer->subject;
    const struct ref_move *move = subject_head_move(subject);
    if (move)
        return edit_move_ref(transfer->edit, move, host, cell, err);
    cleanup_free char *path = path_join(transfer->own_dir, "HEAD");
    cleanup_free char *line = xasprintf("%s\n", cell);
    cleanup_fd int fd = fs_memory_file("HEAD", line, strlen(line));
    struct file_state now;
    if (tree_state(&subject->host, transfer->own_root, path, &now) < 0)
        return error_set(err, errno, "cannot look at '%s'", path);
    return edit_put_locked(transfer->edit, transfer->own_root, path, &now, fd, err);
}

static const struct ref_move *move_of_branch(struct transfer *transfer, const char *head)
{
    const struct change_set *set = &transfer->subject->set;
    for (const struct ref_move *move = set->moves; move != ARRAY_END(set->moves, set->move_count);
         move++)
        if (subject_in_own_git(transfer->subject, move->root, move->git_dir) &&
            starts_with(head, "ref: ") && streq(move->name, head + strlen("ref: ")))
            return move;
    return NULL;
}

/* A HEAD that the cell did not write followed the host's, wherever that went meanwhile. */
static bool is_known_head(struct transfer *transfer, const char *cell)
{
    struct subject *subject = transfer->subject;
    cleanup_free char *path = path_join(transfer->own_dir, "HEAD");
    struct file_state state;
    return subject_head_move(subject) || move_of_branch(transfer, cell) ||
           (tree_state(&subject->upper, transfer->own_root, path, &state) == 0 && state.mode) ||
           (tree_state(&subject->host, transfer->own_root, path, &state) == 0 &&
            state.changed_ns < subject->info.started_us * 1000);
}

/* Returns whether the host is now where the cell was: on the same branch, at the same commit. */
static int follow_head(struct transfer *transfer, struct error *err)
{
    char host[REFS_VALUE_MAX];
    char start[REFS_VALUE_MAX];
    char cell[REFS_VALUE_MAX];
    commits_head(transfer->subject, false, start);
    commits_head(transfer->subject, true, cell);
    if (!*cell || !read_head(transfer, host) || !is_known_head(transfer, cell) ||
        (starts_with(cell, "ref: ") && map_has(&transfer->parked, cell + strlen("ref: "))))
        return 0;
    if (streq(host, cell))
        return 1;
    struct ref_move detached = { .name = "HEAD", .new = cell };
    const char *common = transfer->subject->places.git_common_dir;
    detached.git_dir = (char *)tree_relative(&transfer->subject->host, common, &detached.root);
    bool is_new_commit = host_git_is_id(cell) && !streq(cell, start) && detached.git_dir;
    int whole = is_new_commit ? has_objects(transfer, &detached, start, err) : 1;
    if (whole <= 0)
        return whole;
    if (!streq(host, start)) {
        if (is_new_commit)
            return park(transfer, &detached, "the host has moved it", err);
        outcome_note(transfer->outcome, "HEAD", "the host has switched branch");
        return 0;
    }
    if (!transfer->dry_run && write_head(transfer, host, cell, err) < 0)
        return -1;
    cleanup_free char *to = ref_value_text(cell);
    cleanup_free char *detail = xasprintf("to %s", to);
    outcome_change(transfer->outcome, "move", "HEAD", detail);
    return 1;
}

static const struct ref_move *move_of_head(struct transfer *transfer)
{
    char head[REFS_VALUE_MAX];
    const struct ref_move *move = read_head(transfer, head) ? move_of_branch(transfer, head) : NULL;
    return move && host_git_is_id(move->old) && host_git_is_id(move->new) ? move : NULL;
}

/* Returns the host's index carried over the run's commits, keeping what the user has staged. */
static int carry_index(struct transfer *transfer, int host_fd)
{
    const struct ref_move *move = move_of_head(transfer);
    struct error ignored;
    if (!move || borrow(transfer, move, &ignored) < 0 ||
        host_git_put(&transfer->git, "git/index", host_fd, NULL, &ignored) < 0 ||
        !git_agrees(transfer, GIT_WORDS("read-tree", "-m", "-i", move->old, move->new)))
        return -1;
    return fs_open_regular(transfer->git.fd, "git/index");
}

static int follow_index(struct transfer *transfer, struct error *err)
{
    struct subject *subject = transfer->subject;
    const struct change *change = subject_git_change(subject, false, "index");
    struct file_state now;
    if (!change || !change->fingerprint || !change_matters(change) || transfer->dry_run ||
        tree_state(&subject->host, change->root, change->path, &now) < 0)
        return 0;
    cleanup_fd int host_fd = tree_open_file(&subject->host, change->root, change->path);
    cleanup_fd int start_fd = fs_open_regular(subject->record_fd, "staged/index");
    const struct index_site site = subject_index_site(subject, change);
    uint64_t host = index_fingerprint(site, host_fd);
    if (host == change->fingerprint)
        return 0;
    bool untouched = now.mode ? host && host == index_fingerprint(site, start_fd) : start_fd < 0;
    cleanup_fd int fd = untouched ? tree_open_file(&subject->upper, change->root, change->path)
                                  : carry_index(transfer, host_fd);
    if (fd >= 0)
        return edit_put_locked(transfer->edit, change->root, change->path, &now, fd, err);
    outcome_note(transfer->outcome, "the index", "the host has changed it; see 'git status'");
    return 0;
}

static int apply_git(struct transfer *transfer, struct error *err)
{
    struct subject *subject = transfer->subject;
    size_t conflicts = transfer->outcome->conflicts;
    if (!transfer->dry_run && add_objects(transfer, err) < 0)
        return -1;
    for (size_t i = 0; i < subject->set.move_count; i++)
        if (apply_move(transfer, &subject->set.moves[i], err) < 0)
            return -1;
    int together = transfer->own_dir ? follow_head(transfer, err) : 0;
    if (together < 0 || (together && follow_index(transfer, err) < 0))
        return -1;
    if (transfer->dry_run || transfer->outcome->conflicts > conflicts)
        return 0;
    return subject_settle(subject, SUBJECT_GIT_KEY, false, err);
}

static void note_left_behind(struct subject *subject, struct outcome *outcome)
{
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        struct git_path git = git_path_of(change->root, change->path);
        bool deleted = streq(path_base(change->path), ".git") && !change->after.mode;
        bool written =
            S_ISREG(change->after.mode) && !ends_with(change->path, ".sample") &&
            (starts_with(git.name, "hooks/") || streq(path_base(change->path), "config"));
        if (git.role != GIT_ROLE_OTHER || !(deleted || written) ||
            !subject_in_shared_git(subject, change))
            continue;
        cleanup_free char *path = outcome_path(&subject->host, change->root, change->path);
        outcome_note(outcome, path,
                     "not applied: a git folder takes only commits from a staged run");
    }
}

int apply_staged_git(struct subject *subject, const struct request *request, struct edit *edit,
                     struct outcome *outcome, struct error *err)
{
    cleanup_free char *dot_git = path_join(subject->places.workspace, ".git");
    if (!request->selection.paths.count)
        note_left_behind(subject, outcome);
    if (!subject_git_is_waiting(subject) || !selection_has(&request->selection, dot_git))
        return 0;
    struct transfer transfer = { subject, request->dry_run, edit, outcome,
                                 .git.places = &subject->places };
    if (subject->places.git_dir)
        transfer.own_dir =
            tree_relative(&subject->host, subject->places.git_dir, &transfer.own_root);
    int result = apply_git(&transfer, err);
    host_git_close(&transfer.git);
    free(transfer.borrowed);
    ref_reader_free(&transfer.refs);
    map_free(&transfer.parked);
    return result;
}
