/* Decides, for each change of a run, what an undo does about it. */
#include "base/path.h"
#include "base/text.h"
#include "changes/git_paths.h"
#include "changes/guard.h"
#include "changes/undo.h"
#include "workspace/journal_copy.h"

void undo_plan_free(struct undo_plan *plan)
{
    for (size_t i = 0; plan->move_from && i < plan->subject->set.move_count; i++)
        free(plan->move_from[i]);
    free(plan->move_from);
    free(plan->steps);
    free(plan->moves);
}

static bool stays_in_place(const struct change *change)
{
    return change->source && change->source_root == change->root &&
           streq(change->source, change->path);
}

/* `git status` rewrites the index, also after an undo. */
static bool is_refreshed_index(struct subject *subject, const struct change *change,
                               const struct file_state *now)
{
    if (git_path_of(change->root, change->path).role != GIT_ROLE_INDEX || !S_ISREG(now->mode) ||
        !S_ISREG(change->before.state.mode) || change_same_stamp(now, &change->after))
        return false;
    cleanup_fd int old_fd = subject_open_before(subject, change);
    cleanup_fd int now_fd = tree_open_file(&subject->host, change->root, change->path);
    const struct index_site site = subject_index_site(subject, change);
    uint64_t fingerprint = index_fingerprint(site, now_fd);
    return fingerprint && fingerprint == index_fingerprint(site, old_fd);
}

static bool same_time(const struct file_state *a, const struct file_state *b)
{
    return a->modified.tv_sec == b->modified.tv_sec && a->modified.tv_nsec == b->modified.tv_nsec;
}

static bool is_as_before(struct subject *subject, const struct change *change,
                         const struct file_state *now)
{
    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    struct file_version version;
    if (!change_same_stamp(now, &change->before.state))
        return is_refreshed_index(subject, change, now);
    if (!now->mode || !change_same_stamp(now, &change->after))
        return true;
    /* The run left the same stamp, so only a closer look can tell. */
    if (tree_version(&subject->host, change->root, change->path, &version, &space) < 0 ||
        !change_same_details(&change->before, &version))
        return false;
    if (!S_ISREG(now->mode) || stays_in_place(change))
        return true;
    cleanup_fd int old_fd = subject_open_before(subject, change);
    cleanup_fd int now_fd = tree_open_file(&subject->host, change->root, change->path);
    return tree_same_content(old_fd, now_fd);
}

static bool is_as_left(struct subject *subject, const struct change *change,
                       const struct file_state *now)
{
    uint32_t before_type = change->before.state.mode & S_IFMT;
    /* A step of an undo that was killed lies between the two. */
    if (!now->mode && before_type != (change->after.mode & S_IFMT) && before_type)
        return true;
    if (S_ISDIR(now->mode) && S_ISDIR(change->after.mode))
        return true;
    if (change->flags & CHANGE_FOREIGN)
        return false;
    if (change_same_stamp(now, &change->after))
        return true;
    cleanup_fd int fd =
        change->fingerprint ? tree_open_file(&subject->host, change->root, change->path) : -1;
    return index_matches(subject_index_site(subject, change), fd, change->fingerprint);
}

/* Forcing some files of a reftable back would leave a list that names missing tables. */
static bool is_in_old_table(const struct subject *subject, const struct change *change)
{
    if (git_path_of(change->root, change->path).role != GIT_ROLE_REFTABLE)
        return false;
    cleanup_free char *parent = path_parent(change->path);
    const struct change *folder = change_find(&subject->set, change->root, parent);
    return streq(path_base(parent), "reftable") && folder && S_ISDIR(folder->before.state.mode) &&
           S_ISDIR(folder->after.mode);
}

static void plan_folder(const struct undo_plan *plan, const struct change *change,
                        struct undo_step *step)
{
    uint32_t before = change->before.state.mode;
    uint32_t after = change->after.mode;
    bool ours = step->mode == before || step->mode == after || step->mode == (after | S_IRWXU) ||
                step->mode == (before | S_IRWXU) || !S_ISDIR(after);
    step->action = UNDO_FOLDER;
    step->keeps_mode = !ours && (before == after || !plan->request->force);
    step->quiet = step->keeps_mode || step->mode == before;
    if (step->keeps_mode && before != after)
        *step = (struct undo_step){ UNDO_CONFLICT, step->mode,
                                    .why = "its mode changed after the run" };
}

static int plan_change(struct undo_plan *plan, const struct change *change, struct undo_step *step,
                       struct error *err)
{
    struct subject *subject = plan->subject;
    struct file_state now;
    if (tree_state(&subject->host, change->root, change->path, &now) < 0)
        return error_set(err, errno, "cannot look at '%s'", change->path);
    step->mode = now.mode;
    step->quiet = !change_matters(change);
    if (S_ISDIR(change->before.state.mode) && S_ISDIR(now.mode)) {
        plan_folder(plan, change, step);
        /* Times alone are set back only if nothing has happened there since. */
        plan->only_folder_times |= step->action == UNDO_FOLDER && same_time(&now, &change->after) &&
                                   !same_time(&now, &change->before.state);
    } else if (is_as_before(subject, change, &now)) {
        step->action = UNDO_ALREADY;
    } else if (is_as_left(subject, change, &now) ||
               (plan->request->force && !is_in_old_table(subject, change))) {
        step->action = UNDO_RESTORE;
        step->whole = plan->request->force && change->before.state.mode;
    } else if (S_ISDIR(change->before.state.mode) &&
               change->before.state.mode == change->after.mode) {
        step->action = UNDO_SKIP; /* the user has removed a folder that the run only worked in */
    } else {
        step->action = UNDO_CONFLICT;
        step->why = !now.mode                        ? "deleted after the run"
                    : change->flags & CHANGE_FOREIGN ? "also changed from outside the run"
                                                     : "changed after the run";
    }
    return 0;
}

static int plan_selected(struct undo_plan *plan, struct error *err)
{
    struct subject *subject = plan->subject;
    const struct change_set *set = &subject->set;
    cleanup_free bool *wanted = xcalloc(set->count + 1, sizeof *wanted);
    for (size_t i = set->count; i-- > 0;) {
        const struct change *change = &set->items[i];
        cleanup_free char *absolute = tree_absolute(&subject->host, change->root, change->path);
        bool selected = selection_has(&plan->request->selection, absolute);
        if (!selected && !(wanted[i] && !S_ISDIR(change->after.mode)))
            continue;
        if (plan_change(plan, change, &plan->steps[i], err) < 0)
            return -1;
        /* What comes back needs the folder that it was in. */
        cleanup_free char *parent = path_parent(change->path);
        const struct change *above = change_find(set, change->root, parent);
        if (above && change->before.state.mode)
            wanted[above - set->items] = true;
    }
    return 0;
}

static bool has_content(struct subject *subject, const struct change *change)
{
    struct file_state state;
    if (file_state_read(subject->journal_fd, copy_blob_name(change->before.blob).text, &state) == 0)
        return true;
    cleanup_fd int fd = subject_open_before(subject, change);
    return fd >= 0;
}

/* Whether the old content is known not to have been within a cell's reach under another name. */
static bool is_untouched(struct subject *subject, const struct change *change)
{
    struct file_state now;
    if (change->flags & CHANGE_SUSPECT)
        return false;
    if (!change->source || stays_in_place(change) ||
        file_state_read(subject->journal_fd, copy_blob_name(change->before.blob).text, &now) == 0)
        return true;
    const struct change *source = change_find(&subject->set, change->source_root, change->source);
    return source && tree_state(&subject->host, source->root, source->path, &now) == 0 &&
           file_id_equal(now.id, source->after.id) && now.changed_ns == source->after.changed_ns;
}

static void refuse(struct undo_step *step, const char *why)
{
    if (step->action == UNDO_RESTORE)
        *step = (struct undo_step){ UNDO_CONFLICT, step->mode, .why = why };
}

static int plan_content(struct undo_plan *plan, struct guard *guard, size_t index,
                        struct error *err)
{
    struct subject *subject = plan->subject;
    const struct change *change = &subject->set.items[index];
    struct undo_step *step = &plan->steps[index];
    uint32_t mode = change->before.state.mode;
    const struct change *source =
        change->source && !stays_in_place(change)
            ? change_find(&subject->set, change->source_root, change->source)
            : NULL;
    bool source_goes = source && plan->steps[source - subject->set.items].action == UNDO_RESTORE;
    if (!mode || S_ISDIR(mode) || (step->action != UNDO_RESTORE && !source_goes))
        return 0;
    struct name_verdict verdict = { 0 };
    if (!is_untouched(subject, change) && guard_classify(guard, change, mode, &verdict, err) < 0)
        return -1;
    if (verdict.class != NAME_ORDINARY)
        refuse(step, "a protected name, whose old content could be changed where it was moved to");
    else if (S_ISREG(mode) && !has_content(subject, change))
        refuse(step, "the run only moved it, and it has been deleted since");
    else if (S_ISBLK(mode) || S_ISCHR(mode))
        refuse(step, "a device cannot be restored");
    else
        step->secure = source != NULL;
    return 0;
}

static bool was_there(struct subject *subject, const struct change *change, const char *name)
{
    cleanup_free char *folder = path_parent(change->path);
    cleanup_free char *path = path_join(folder, name);
    const struct change *known = change_find(&subject->set, change->root, path);
    struct file_state now;
    if (known)
        return known->before.state.mode != 0;
    return tree_state(&subject->host, change->root, path, &now) == 0 && now.mode &&
           (now.id.birth_ns ? now.id.birth_ns : now.changed_ns) < subject->info.started_us * 1000;
}

/* While a folder was no git folder, a cell could write its config and hooks like any other file. */
static int plan_git_folders(struct undo_plan *plan, struct guard *guard, struct error *err)
{
    struct subject *subject = plan->subject;
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        if (plan->steps[i].action != UNDO_RESTORE)
            continue;
        bool completes = names_marks_git_folder(path_base(change->path));
        if (completes || plan->steps[i].mode)
            guard_plan(guard, change, change->before.state.mode != 0);
    }
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        if (plan->steps[i].action != UNDO_RESTORE || !change->before.state.mode)
            continue;
        int makes = guard_makes_git_folder(guard, change, err);
        if (makes < 0)
            return -1;
        bool was_one =
            makes && was_there(subject, change, "HEAD") &&
            (was_there(subject, change, "commondir") ||
             (was_there(subject, change, "objects") && was_there(subject, change, "refs")));
        if (makes &&
            (!was_one || guard_folder_is_tainted(guard, change, subject->info.started_us * 1000)))
            refuse(&plan->steps[i], "it would make a git folder of files that a cell could write");
    }
    return 0;
}

/* Nothing can come back into what is not going to be a folder. */
static void plan_below_conflicts(struct undo_plan *plan)
{
    const struct change_set *set = &plan->subject->set;
    for (size_t i = 0; i < set->count; i++) {
        if (plan->steps[i].action != UNDO_CONFLICT || S_ISDIR(plan->steps[i].mode))
            continue;
        for (size_t end = change_subtree_end(set, i); i + 1 < end; i++)
            if (plan->steps[i + 1].action == UNDO_RESTORE)
                plan->steps[i + 1] = (struct undo_step){ .action = UNDO_CONFLICT };
    }
}

int undo_plan_make(struct undo_plan *plan, struct error *err)
{
    const struct change_set *set = &plan->subject->set;
    cleanup_guard struct guard guard = { .subject = plan->subject };
    plan->steps = xcalloc(set->count + 1, sizeof *plan->steps);
    plan->moves = xcalloc(set->move_count + 1, sizeof *plan->moves);
    plan->move_from = xcalloc(set->move_count + 1, sizeof *plan->move_from);
    if (plan_selected(plan, err) < 0)
        return -1;
    undo_plan_git(plan);
    for (size_t i = 0; i < set->count; i++)
        if (plan_content(plan, &guard, i, err) < 0)
            return -1;
    if (plan_git_folders(plan, &guard, err) < 0)
        return -1;
    plan_below_conflicts(plan);
    return 0;
}
