/* Fits an undo to git folders, which the user and other runs rely on at the same time. */
#include "base/path.h"
#include "base/text.h"
#include "changes/git_paths.h"
#include "changes/host_git.h"
#include "changes/ref_reader.h"
#include "changes/undo.h"

static bool same_repository(const struct ref_move *a, const struct ref_move *b)
{
    return a->root == b->root && streq(a->git_dir, b->git_dir);
}

static void plan_move(struct undo_plan *plan, struct ref_reader *reader, size_t index)
{
    struct tree *host = &plan->subject->host;
    const struct ref_move *move = &plan->subject->set.moves[index];
    struct undo_step *step = &plan->moves[index];
    cleanup_free char *path = path_join(move->git_dir, move->name);
    cleanup_free char *absolute = tree_absolute(host, move->root, path);
    char now[REFS_VALUE_MAX];
    if (!selection_has(&plan->request->selection, absolute))
        return;
    bool known = ref_reader_get(reader, host, move->root, move->git_dir, move->name, now);
    if (known && streq(now, move->old))
        step->action = UNDO_ALREADY;
    else if (streq(move->old, move->new))
        step->action = UNDO_SKIP;
    else if (known && ((streq(now, move->new) && !move->foreign) || plan->request->force))
        step->action = UNDO_RESTORE;
    else if (known && move->foreign)
        *step = (struct undo_step){ UNDO_CONFLICT,
                                    .why = "git also wrote this reftable from outside the run" };
    else
        *step = (struct undo_step){ UNDO_CONFLICT,
                                    .why = known ? "moved after the run" : "unreadable" };
    plan->move_from[index] = known ? xstrdup(now) : NULL;
}

static bool run_removed_objects(const struct change_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].before.state.mode && !set->items[i].after.mode &&
            git_path_of(set->items[i].root, set->items[i].path).role == GIT_ROLE_OBJECT)
            return true;
    return false;
}

/* A later `git gc` may have pruned what a ref is to go back to. Without git, this goes unchecked.
 */
static void check_objects(struct undo_plan *plan, size_t first, size_t end)
{
    struct subject *subject = plan->subject;
    const struct ref_move *moves = subject->set.moves;
    cleanup_host_git struct host_git git = { .places = &subject->places };
    cleanup_buf struct buf ids = BUF_INIT(SIZE_MAX);
    cleanup_buf struct buf answer = BUF_INIT(SIZE_MAX);
    const char *sample = NULL;
    struct error ignored;
    for (size_t i = first; i < end; i++) {
        if (plan->moves[i].action == UNDO_RESTORE && host_git_is_id(moves[i].old)) {
            sample = moves[i].old;
            buf_printf(&ids, "%s\n", sample);
        }
    }
    cleanup_free char *alternates = path_join(moves[first].git_dir, "objects/info/alternates");
    struct file_state borrows;
    if (!sample || tree_state(&subject->host, moves[first].root, alternates, &borrows) < 0 ||
        borrows.mode ||
        host_git_borrow(&git, &subject->host, moves[first].root, moves[first].git_dir, sample,
                        &ignored) < 0 ||
        host_git_run(&git, GIT_WORDS("cat-file", "--batch-check"), &ids, &answer, &ignored) != 0 ||
        !strstr(buf_text(&answer), " missing"))
        return;
    for (size_t i = first; i < end; i++) {
        cleanup_free char *line = xasprintf("%s missing", moves[i].old);
        if (plan->moves[i].action == UNDO_RESTORE && *moves[i].old &&
            strstr(buf_text(&answer), line))
            plan->moves[i] =
                (struct undo_step){ UNDO_CONFLICT, .why = "git has since pruned its old commit" };
    }
}

static void plan_moves(struct undo_plan *plan)
{
    const struct change_set *set = &plan->subject->set;
    bool check = !plan->request->force && set->move_count && !run_removed_objects(set);
    for (size_t first = 0, end = 0; first < set->move_count; first = end) {
        cleanup_ref_reader struct ref_reader reader = { 0 };
        for (; end < set->move_count && same_repository(&set->moves[first], &set->moves[end]);
             end++)
            plan_move(plan, &reader, end);
        if (check)
            check_objects(plan, first, end);
    }
}

/* A reflog goes back with its ref. Any other may hold entries that other runs have added. */
static void plan_reflog(const struct map *moves, const struct change *change, struct git_path git,
                        struct undo_step *step)
{
    cleanup_free char *ref = tree_key(change->root, change->path);
    const struct undo_step *move = NULL;
    if (starts_with(git.name, "logs/refs/")) {
        char *logs = ref + 1 + (git.name - change->path);
        memmove(logs, logs + strlen("logs/"), strlen(logs + strlen("logs/")) + 1);
        move = map_get(moves, ref);
    }
    bool with_ref = move && (move->action == UNDO_RESTORE || move->action == UNDO_ALREADY);
    bool of_another = (change->flags & CHANGE_GROWN) && change->after.mode;
    if (step->action == UNDO_CONFLICT || (!with_ref && (move || of_another)))
        step->action = UNDO_SKIP;
}

static void plan_file(struct subject *subject, const struct map *moves, const struct change *change,
                      struct undo_step *step)
{
    struct git_path git = git_path_of(change->root, change->path);
    bool expendable = git.role == GIT_ROLE_SCRATCH || (change->flags & CHANGE_SAME_INDEX);
    if (git.role == GIT_ROLE_NONE || step->action == UNDO_SKIP || step->action == UNDO_ALREADY)
        return;
    if (change == subject_git_change(subject, false, "logs/HEAD"))
        step->action = step->action == UNDO_CONFLICT ? UNDO_SKIP : step->action;
    else if (git.role == GIT_ROLE_REFLOG)
        plan_reflog(moves, change, git, step);
    else if ((git.role == GIT_ROLE_OBJECT && !change->before.state.mode) ||
             ((git.role == GIT_ROLE_OBJECT || expendable) && step->action == UNDO_CONFLICT))
        step->action = UNDO_SKIP;
    step->quiet |=
        git.role == GIT_ROLE_REFLOG || git.role == GIT_ROLE_OBJECT || S_ISDIR(step->mode);
}

/* Files that are of no use without each other: a git folder that the run made, or a reftable. */
static bool is_unit(const struct change *change)
{
    cleanup_free char *parent = path_parent(change->path);
    struct git_path git = git_path_of(change->root, change->path);
    if (!S_ISDIR(change->after.mode) || git.role == GIT_ROLE_NONE)
        return false;
    if (git.role == GIT_ROLE_REFTABLE)
        return true;
    return git.role == GIT_ROLE_OTHER && !S_ISDIR(change->before.state.mode) &&
           (streq(path_base(change->path), ".git") || streq(path_base(parent), "worktrees") ||
            streq(path_base(parent), "modules"));
}

static bool holds_strangers(struct subject *subject, const struct change *folder)
{
    cleanup_strv struct strv names = { 0 };
    if (tree_list(&subject->host, folder->root, folder->path, &names) < 0)
        return false;
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *path = path_join(folder->path, names.items[i]);
        if (!change_find(&subject->set, folder->root, path) &&
            git_path_of(folder->root, path).role != GIT_ROLE_SCRATCH)
            return true;
    }
    return false;
}

static bool is_in_table(const struct ref_move *move, const struct change *folder)
{
    cleanup_free char *git_dir = path_parent(folder->path);
    return move->root == folder->root && streq(move->git_dir, git_dir);
}

/* A reftable that nobody else has written goes back as files, reflogs and all. In any other the
 * refs are moved one by one: its old list could name tables that are gone, or lack other refs. */
static void plan_table(struct undo_plan *plan, size_t first, size_t end)
{
    const struct change_set *set = &plan->subject->set;
    const struct change *folder = &set->items[first];
    cleanup_free char *path = path_join(folder->path, path_base(REFTABLE_LIST));
    const struct change *list = change_find(set, folder->root, path);
    bool shared = list && list->before.state.mode && list->after.mode &&
                  seal_table_was_shared(plan->subject, list);
    bool usable = !shared;
    bool restores = false;
    bool has_moves = false;
    for (size_t i = first; i < end; i++) {
        enum undo_action action = plan->steps[i].action;
        usable = usable && action != UNDO_CONFLICT && action != UNDO_SKIP;
        restores = restores || action == UNDO_RESTORE;
    }
    for (size_t i = 0; i < set->move_count; i++) {
        if (!is_in_table(&set->moves[i], folder))
            continue;
        has_moves = true;
        if (usable && restores)
            plan->moves[i] = (struct undo_step){ UNDO_RESTORE, .by_files = true };
    }
    /* With no ref to name, only the files can say that something was left. */
    bool stuck = !usable && !has_moves && list && plan->steps[first].action != UNDO_SKIP &&
                 plan->steps[list - set->items].action != UNDO_ALREADY;
    for (size_t i = first; i < end; i++) {
        plan->steps[i].quiet = has_moves || &set->items[i] != list;
        if (!usable)
            plan->steps[i].action = UNDO_SKIP;
    }
    if (stuck)
        plan->steps[first] =
            (struct undo_step){ UNDO_CONFLICT, plan->steps[first].mode,
                                .why = "git has also worked there outside the run" };
}

static void plan_unit(struct undo_plan *plan, size_t first, size_t end)
{
    const struct change *changes = plan->subject->set.items;
    bool used = false;
    if (plan->steps[first].action == UNDO_SKIP || plan->steps[first].action == UNDO_ALREADY)
        return;
    for (size_t i = first; i < end; i++) {
        struct undo_step *step = &plan->steps[i];
        bool scratch = git_path_of(changes[i].root, changes[i].path).role == GIT_ROLE_SCRATCH;
        used = used || (step->action == UNDO_CONFLICT && !scratch) ||
               (S_ISDIR(step->mode) && holds_strangers(plan->subject, &changes[i]));
        step->quiet = i > first;
        if (step->action == UNDO_CONFLICT)
            step->action = UNDO_RESTORE;
    }
    plan->steps[first].whole = true;
    if (!used || plan->request->force)
        return;
    for (size_t i = first; i < end; i++)
        plan->steps[i].action = UNDO_SKIP;
    plan->steps[first] = (struct undo_step){ UNDO_CONFLICT, plan->steps[first].mode,
                                             .why = "git has worked there since the run" };
}

void undo_plan_git(struct undo_plan *plan)
{
    const struct change_set *set = &plan->subject->set;
    struct map moves = { 0 };
    plan_moves(plan);
    for (size_t i = 0; i < set->move_count; i++) {
        cleanup_free char *path = path_join(set->moves[i].git_dir, set->moves[i].name);
        cleanup_free char *key = tree_key(set->moves[i].root, path);
        map_put(&moves, key, &plan->moves[i]);
    }
    for (size_t i = 0; i < set->count;) {
        size_t end = i + 1;
        if (is_unit(&set->items[i])) {
            end = change_subtree_end(set, i);
            if (S_ISDIR(set->items[i].before.state.mode))
                plan_table(plan, i, end);
            else
                plan_unit(plan, i, end);
        } else {
            plan_file(plan->subject, &moves, &set->items[i], &plan->steps[i]);
        }
        i = end;
    }
    map_free(&moves);
}
