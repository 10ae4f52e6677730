/* Lists the refs that a run moved, and the commits that it made. */
#include "changes/commits.h"

#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "changes/diff.h"
#include "changes/guard.h"
#include "changes/ref_reader.h"
#include "record/store.h"

#define AT_MOST_1000 "--max-count=1000"
enum { LOG_MAX_BYTES = 256 << 20, OLD_REFS_MAX = 20000, REF_DEPTH = 16 };

void commits_head(struct subject *subject, bool at_end, char value[REFS_VALUE_MAX])
{
    const struct change *change = at_end ? subject_git_change(subject, false, "HEAD") : NULL;
    cleanup_free char *start = store_get_path(subject->info.start, "head");
    cleanup_buf struct buf text = BUF_INIT(REFS_VALUE_MAX);
    bool exact;
    if (change && subject_read_after(subject, change, &text, &exact) < 0)
        buf_reset(&text);
    const struct ref_move *move = at_end ? subject_head_move(subject) : NULL;
    text_copy(value, REFS_VALUE_MAX, move ? move->new : change ? buf_text(&text) : start);
    value[strcspn(value, "\n")] = '\0';
    if (!refs_is_value(value))
        value[0] = '\0';
}

struct repository {
    struct diff *diff;
    struct subject *subject;
    enum journal_root root;
    const char *git_dir;
    bool own;
    struct map moved; /* the names of the refs that the run moved */
    struct buf tips;  /* for git: where the new commits end, and what was there before */
    size_t old_refs;
    char sample[REFS_VALUE_MAX]; /* any new tip, or "" */
};

static void add_tips(struct repository *repository, const char *old, const char *new)
{
    if (host_git_is_id(old))
        buf_printf(&repository->tips, "^%s\n", old);
    if (host_git_is_id(new)) {
        buf_printf(&repository->tips, "%s\n", new);
        text_copy(repository->sample, sizeof repository->sample, new);
    }
}

/* A ref that was written after the run may have taken in the run's own commits. */
static bool is_from_before(struct repository *repository, const char *name,
                           struct file_state *state)
{
    const struct record_info *info = &repository->subject->info;
    cleanup_free char *path = path_join(repository->git_dir, name);
    return tree_state(&repository->subject->host, repository->root, path, state) == 0 &&
           state->mode &&
           state->changed_ns / 1000 < (info->ended_us ? info->ended_us : store_now_us());
}

static void add_loose_refs(struct repository *repository, int git_fd, const char *folder, int depth)
{
    cleanup_free char *path = path_join(repository->git_dir, folder);
    cleanup_strv struct strv names = { 0 };
    if (depth == 0 || tree_list(&repository->subject->host, repository->root, path, &names) < 0)
        return;
    for (size_t i = 0; i < names.count && repository->old_refs < OLD_REFS_MAX; i++) {
        cleanup_free char *name = path_join(folder, names.items[i]);
        char value[REFS_VALUE_MAX];
        struct file_state state;
        bool old = is_from_before(repository, name, &state);
        repository->old_refs++;
        if (S_ISDIR(state.mode))
            add_loose_refs(repository, git_fd, name, depth - 1);
        else if (old && !map_has(&repository->moved, name) && refs_read_loose(git_fd, name, value))
            add_tips(repository, value, "");
    }
}

/* A new branch starts somewhere: what other refs had is not new. */
static void add_other_refs(struct repository *repository)
{
    cleanup_fd int git_fd =
        tree_open_folder(&repository->subject->host, repository->root, repository->git_dir, false);
    struct map packed = { 0 };
    struct file_state state;
    cleanup_reftable struct reftable stack = { 0 };
    if (reftable_load(&stack, git_fd) > 0) {
        MAP_FOREACH (ref, &stack.values)
            if ((starts_with(ref->key, "refs/heads/") || starts_with(ref->key, "refs/remotes/")) &&
                !map_has(&repository->moved, ref->key) && repository->old_refs++ < OLD_REFS_MAX)
                add_tips(repository, ref->value, "");
        return;
    }
    add_loose_refs(repository, git_fd, "refs/heads", REF_DEPTH);
    add_loose_refs(repository, git_fd, "refs/remotes", REF_DEPTH);
    if (is_from_before(repository, "packed-refs", &state) &&
        refs_read_packed(git_fd, "packed-refs", &packed))
        MAP_FOREACH (ref, &packed)
            if (!map_has(&repository->moved, ref->key) && repository->old_refs++ < OLD_REFS_MAX)
                add_tips(repository, ref->value, "");
    map_free_with(&packed, free);
}

static void note_if_protected(struct guard *guard, const char *name, struct strv *protected)
{
    enum { NAMES_MAX = 20 };
    struct change change = { .path = (char *)name };
    struct name_verdict verdict;
    struct error ignored;
    if (*name && strlen(name) < PATH_MAX && protected->count < NAMES_MAX &&
        guard_classify(guard, &change, S_IFREG, &verdict, &ignored) == 0 &&
        verdict.class != NAME_ORDINARY)
        strv_add(protected, name);
}

/* The output is the mark, an id and a subject for each commit, and after each the names in it. */
static void visit_commits(struct repository *repository, struct cursor in, const char *mark)
{
    cleanup_guard struct guard guard = { .subject = repository->subject, .by_name_alone = true };
    struct cursor field;
    bool more = cursor_get_until(&in, '\0', &field);
    while (more) {
        cleanup_strv struct strv protected = { 0 };
        struct cursor id;
        char text[REFS_VALUE_MAX];
        if (!cursor_skip_text(&field, mark) || !cursor_get_until(&field, ' ', &id) ||
            !cursor_to_text(id, text, sizeof text))
            return;
        cleanup_free char *title = xstrndup((const char *)field.at, 200);
        while ((more = cursor_get_until(&in, '\0', &field))) {
            cursor_skip_text(&field, "\n");
            if (starts_with((const char *)field.at, mark))
                break;
            if (repository->own)
                note_if_protected(&guard, (const char *)field.at, &protected);
        }
        struct diff_entry entry = { DIFF_COMMIT, text, .note = title, .protected = &protected };
        repository->diff->visit(repository->diff->context, &entry);
    }
}

static void list_commits(struct repository *repository)
{
    struct subject *subject = repository->subject;
    cleanup_host_git struct host_git git = { .places = &subject->places };
    cleanup_buf struct buf output = BUF_INIT(LOG_MAX_BYTES);
    char mark[33];
    struct error err = { 0 };
    random_hex(mark, sizeof mark);
    cleanup_free char *format = xasprintf("--format=%s%%H %%s", mark);
    add_other_refs(repository);
    if (host_git_borrow(&git, &subject->host, repository->root, repository->git_dir,
                        repository->sample, &err) == 0 &&
        (!subject->staged || host_git_borrow(&git, &subject->upper, repository->root,
                                             repository->git_dir, repository->sample, &err) == 0) &&
        host_git_run(&git,
                     GIT_WORDS("log", "-z", format, AT_MOST_1000, "--name-only", "--no-renames",
                               "-c", "--no-show-signature", "--ignore-missing", "--stdin"),
                     &repository->tips, &output, &err) == 0) {
        visit_commits(repository, buf_cursor(&output), mark);
        return;
    }
    struct diff_entry entry = { DIFF_REF, "commits", .note = "cannot be listed" };
    repository->diff->visit(repository->diff->context, &entry);
}

static void visit_ref(struct repository *repository, const char *name, const char *old,
                      const char *new)
{
    cleanup_free char *from = ref_value_text(old);
    cleanup_free char *to = ref_value_text(new);
    cleanup_free char *note = xasprintf("%s -> %s", from, to);
    cleanup_free char *path = path_join(repository->own ? "" : repository->git_dir, name);
    struct diff_entry entry = {
        .kind = DIFF_REF,
        .path = path,
        .note = note,
        .state = repository->subject->staged ? "staged" : NULL,
        .old_mode = *old != '\0',
        .new_mode = *new != '\0',
    };
    repository->diff->visit(repository->diff->context, &entry);
}

static void visit_repository(struct repository *repository)
{
    const struct change_set *set = &repository->subject->set;
    char old[REFS_VALUE_MAX];
    char new[REFS_VALUE_MAX];
    commits_head(repository->subject, false, old);
    commits_head(repository->subject, true, new);
    if (repository->own && *new && !streq(old, new)) {
        visit_ref(repository, "HEAD", old, new);
        add_tips(repository, old, new);
    }
    for (const struct ref_move *move = set->moves; move != ARRAY_END(set->moves, set->move_count);
         move++) {
        if (move->root != repository->root || !streq(move->git_dir, repository->git_dir) ||
            streq(move->old, move->new) || move == subject_head_move(repository->subject))
            continue;
        visit_ref(repository, move->name, move->old, move->new);
        map_put(&repository->moved, move->name, NULL);
        add_tips(repository, move->old, starts_with(move->name, "refs/heads/") ? move->new : "");
    }
    if (*repository->sample)
        list_commits(repository);
    map_free(&repository->moved);
    buf_free(&repository->tips);
}

void diff_commits(struct diff *diff, struct subject *subject)
{
    const struct change_set *set = &subject->set;
    const char *common = subject->places.git_common_dir;
    struct repository blank = { diff, subject, .tips = BUF_INIT(SIZE_MAX) };
    struct repository own = blank;
    if (diff->selection->paths.count || subject_is_dropped(subject, SUBJECT_GIT_KEY))
        return;
    own.git_dir = common ? tree_relative(&subject->host, common, &own.root) : NULL;
    own.own = true;
    if (own.git_dir)
        visit_repository(&own);
    for (size_t i = 0; i < set->move_count; i++) {
        const struct ref_move *move = &set->moves[i];
        struct repository other = blank;
        other.root = move->root;
        other.git_dir = move->git_dir;
        bool seen = i > 0 && move[-1].root == move->root && streq(move[-1].git_dir, move->git_dir);
        if (!seen && !(own.git_dir && own.root == move->root && streq(own.git_dir, move->git_dir)))
            visit_repository(&other);
    }
}
