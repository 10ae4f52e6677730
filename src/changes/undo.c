/* Carries out an undo. */
#include "changes/undo.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/apply.h"
#include "changes/git_paths.h"
#include "changes/guard.h"
#include "changes/ref_reader.h"
#include "workspace/journal_copy.h"

struct undo {
    struct undo_plan plan;
    struct edit edit;
    struct guard guard;
    struct outcome *outcome;
    struct map linked; /* struct file_id -> the change that first brought that file back */
};

static void report(struct undo *undo, const struct change *change, const struct undo_step *step)
{
    cleanup_free char *path = outcome_path(&undo->plan.subject->host, change->root, change->path);
    if (step->action == UNDO_CONFLICT && step->why)
        outcome_conflict(undo->outcome, path, step->why);
    else if (step->action >= UNDO_RESTORE && step->action != UNDO_CONFLICT && !step->quiet)
        outcome_change(undo->outcome, change->before.state.mode ? "restore" : "remove", path, NULL);
}

/* One stubborn file need not stop the rest; a full disk or a journal that fails must. */
static int give_up_on(struct undo_step *step, struct error *err)
{
    static const struct {
        int code;
        const char *why;
    } reasons[] = {
        { ENOTEMPTY, "a folder is there, with files that the run did not make" },
        { ENOTDIR, "its folder is no longer a folder" },
        { EISDIR, "a folder is there now" },
        { EEXIST, "something else is there now, or git holds a lock on it" },
        { ESTALE, "it changed just now" },
        { EACCES, "permission denied" },
        { EPERM, "operation not permitted" },
        { EBUSY, "it is a mount point" },
        { ENAMETOOLONG, "its path is too long" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
        if (reasons[i].code == err->code) {
            *step = (struct undo_step){ UNDO_CONFLICT, step->mode, .why = reasons[i].why };
            return 0;
        }
    }
    return -1;
}

/* What the run only renamed is copied into its journal, before any name is taken away. */
static int secure_contents(struct undo *undo, struct error *err)
{
    struct subject *subject = undo->plan.subject;
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        struct blob_name name = copy_blob_name(change->before.blob);
        if (!undo->plan.steps[i].secure || faccessat(subject->journal_fd, name.text, F_OK, 0) == 0)
            continue;
        cleanup_fd int fd = subject_open_before(subject, change);
        if (fd < 0 || copy_to_blob(fd, subject->journal_fd, change->before.blob) < 0)
            return error_set(err, errno, "cannot save '%s' in the journal", change->source);
    }
    return 0;
}

static int clear(struct undo *undo, const struct change *change, struct undo_step *step,
                 struct error *err)
{
    uint32_t before = change->before.state.mode;
    if (!step->mode || (before && !S_ISDIR(before) && !S_ISDIR(step->mode)))
        return 0;
    if (edit_remove(&undo->edit, change->root, change->path, step->whole, err) == 0)
        return 0;
    if (err->code != ENOTEMPTY || before)
        return give_up_on(step, err);
    cleanup_free char *path = outcome_path(undo->edit.tree, change->root, change->path);
    if (git_path_of(change->root, change->path).role == GIT_ROLE_NONE)
        outcome_note(undo->outcome, path, "there is something else in this folder");
    step->action = UNDO_SKIP;
    return 0;
}

/* Returns 1 if the file has become a further name of one that is back already. */
static int link_again(struct undo *undo, const struct change *change, struct error *err)
{
    const struct file_state *before = &change->before.state;
    struct map_entry *slot = map_insert(&undo->linked, &before->id, sizeof before->id);
    const struct change *first = slot->value;
    struct name_verdict verdicts[2];
    struct file_state now;
    if (!first)
        slot->value = (void *)change;
    if (!first || !change_same_stamp(&first->before.state, before) ||
        first->before.state.device != before->device ||
        (first->before.state.links < 2 && before->links < 2))
        return 0;
    if (guard_classify(&undo->guard, first, before->mode, &verdicts[0], err) < 0 ||
        guard_classify(&undo->guard, change, before->mode, &verdicts[1], err) < 0)
        return -1;
    cleanup_fd int fd = tree_open_file(undo->edit.tree, first->root, first->path);
    if (verdicts[0].class != NAME_ORDINARY || verdicts[1].class != NAME_ORDINARY || fd < 0 ||
        file_state_read(fd, "", &now) < 0 || !change_same_stamp(&now, before))
        return 0;
    return edit_link(&undo->edit, change->root, change->path, fd, err) == 0;
}

static int bring_back(struct undo *undo, const struct change *change, const struct undo_step *step,
                      struct error *err)
{
    const struct file_version *before = &change->before;
    if (!before->state.mode)
        return 0;
    if (S_ISDIR(before->state.mode))
        return edit_make_folder(&undo->edit, change->root, change->path, 0700, err);
    if (!S_ISREG(before->state.mode))
        return edit_put(&undo->edit, change->root, change->path, before, -1, err);
    struct file_state now;
    if (change->source && !step->secure &&
        tree_state(undo->edit.tree, change->root, change->path, &now) == 0 &&
        change_same_stamp(&now, &change->after) && change->source_root == change->root &&
        streq(change->source, change->path))
        return edit_attributes(&undo->edit, change->root, change->path, before, err);
    int linked = link_again(undo, change, err);
    if (linked)
        return linked < 0 ? -1 : 0;
    cleanup_fd int fd = subject_open_before(undo->plan.subject, change);
    if (fd < 0)
        return error_set(err, errno, "cannot read the old version of '%s'", change->path);
    /* The cell could not tell the owner, but a file that was moved into the journal still has it.
     */
    struct file_version version = *before;
    if (file_state_read(fd, "", &now) == 0 && file_id_equal(now.id, before->state.id)) {
        version.state.uid = now.uid;
        version.state.gid = now.gid;
    }
    return edit_put(&undo->edit, change->root, change->path, &version, fd, err);
}

/* Deletions first: a ref may come back where a folder of others was. */
static int move_refs(struct undo *undo, struct error *err)
{
    const struct change_set *set = &undo->plan.subject->set;
    for (int deleting = 1; deleting >= 0; deleting--) {
        for (size_t i = 0; i < set->move_count; i++) {
            const struct ref_move *move = &set->moves[i];
            struct undo_step *step = &undo->plan.moves[i];
            if (step->action == UNDO_RESTORE && !step->by_files &&
                (*move->old ? !deleting : deleting) &&
                edit_move_ref(&undo->edit, move, undo->plan.move_from[i], move->old, err) < 0 &&
                give_up_on(step, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int finish_folder(struct undo *undo, const struct change *change, struct undo_step *step,
                         struct error *err)
{
    struct file_version version = change->before;
    if (step->keeps_mode)
        version.state.mode = step->mode;
    if (edit_attributes(&undo->edit, change->root, change->path, &version, err) == 0)
        return 0;
    if (step->action == UNDO_FOLDER && step->quiet)
        return err->code == ENOSPC || err->code == EDQUOT ? -1 : 0;
    return give_up_on(step, err);
}

static int carry_out(struct undo *undo, struct error *err)
{
    const struct change_set *set = &undo->plan.subject->set;
    struct undo_step *steps = undo->plan.steps;
    if (secure_contents(undo, err) < 0 || edit_start(&undo->edit, err) < 0)
        return -1;
    for (size_t i = set->count; i-- > 0;)
        if (steps[i].action == UNDO_RESTORE && clear(undo, &set->items[i], &steps[i], err) < 0)
            return -1;
    for (size_t i = 0; i < set->count; i++)
        if (steps[i].action == UNDO_RESTORE &&
            bring_back(undo, &set->items[i], &steps[i], err) < 0 && give_up_on(&steps[i], err) < 0)
            return -1;
    if (move_refs(undo, err) < 0)
        return -1;
    for (size_t i = set->count; i-- > 0;)
        if ((steps[i].action == UNDO_RESTORE || steps[i].action == UNDO_FOLDER) &&
            S_ISDIR(set->items[i].before.state.mode) &&
            finish_folder(undo, &set->items[i], &steps[i], err) < 0)
            return -1;
    return 0;
}

static bool has_work(const struct undo_plan *plan)
{
    const struct change_set *set = &plan->subject->set;
    for (size_t i = 0; i < set->count; i++)
        if (plan->steps[i].action == UNDO_RESTORE ||
            (plan->steps[i].action == UNDO_FOLDER && !plan->steps[i].quiet))
            return true;
    for (size_t i = 0; i < set->move_count; i++)
        if (plan->moves[i].action == UNDO_RESTORE)
            return true;
    return plan->only_folder_times || faccessat(plan->subject->record_fd, "undoing", F_OK, 0) == 0;
}

static void report_all(struct undo *undo)
{
    const struct change_set *set = &undo->plan.subject->set;
    for (size_t i = 0; i < set->count; i++)
        report(undo, &set->items[i], &undo->plan.steps[i]);
    for (size_t i = 0; i < set->move_count; i++) {
        const struct ref_move *move = &set->moves[i];
        const struct undo_step *step = &undo->plan.moves[i];
        cleanup_free char *old = ref_value_text(move->old);
        cleanup_free char *detail = *move->old ? xasprintf("back to %s", old) : NULL;
        if (step->action == UNDO_CONFLICT)
            outcome_conflict(undo->outcome, move->name, step->why);
        else if (step->action == UNDO_RESTORE)
            outcome_change(undo->outcome, detail ? "move" : "remove", move->name, detail);
    }
}

/* The mark tells the next undo that folders may still have the times that this one gave them. */
static int carry_out_marked(struct undo *undo, struct error *err)
{
    struct subject *subject = undo->plan.subject;
    if (fs_replace(subject->record_fd, "undoing", "", 0, 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", subject->info.path);
    if (carry_out(undo, err) < 0)
        return -1;
    unlinkat(subject->record_fd, "undoing", 0);
    return 0;
}

static int undo_journal(struct subject *subject, const struct request *request, bool with_held,
                        struct outcome *outcome, struct error *err)
{
    struct undo undo = {
        .plan = { .subject = subject, .request = request },
        .edit = { &subject->places, &subject->host, "undo", .of = subject->info.id },
        .guard = { .subject = subject },
        .outcome = outcome,
    };
    int result = subject->staged ? 0 : undo_plan_make(&undo.plan, err);
    if (result == 0 && !subject->staged) {
        if (!request->dry_run && has_work(&undo.plan))
            result = carry_out_marked(&undo, err);
        if (result == 0)
            report_all(&undo);
    }
    if (result == 0 && with_held)
        result =
            discard_held(&subject->places, subject->info.id, request, &undo.edit, outcome, err);
    struct error closing;
    int status = result < 0 ? 2 : outcome->conflicts > 0;
    if (edit_finish(&undo.edit, status, outcome->record_id, result < 0 ? &closing : err) < 0)
        result = -1;
    undo_plan_free(&undo.plan);
    guard_free(&undo.guard);
    map_free(&undo.linked);
    return result;
}

static int undo_applies(struct subject *subject, const struct request *request,
                        struct outcome *outcome, struct error *err)
{
    cleanup_record_list struct record_list list = { 0 };
    if (record_list(&subject->places, false, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        cleanup_subject struct subject applied = SUBJECT_INIT;
        if (streq(list.items[i].action, "apply") && streq(list.items[i].of, subject->info.id) &&
            (subject_open(&applied, &subject->places, list.items[i].id, false, err) < 0 ||
             undo_journal(&applied, request, false, outcome, err) < 0))
            return -1;
    }
    return 0;
}

int undo_record(struct subject *subject, const struct request *request, struct outcome *outcome,
                struct error *err)
{
    const struct record_info *info = &subject->info;
    if (info->alive) {
        error_set(err, 0, "run %s is still going", info->id);
        return error_hint(err, "wait for it, or end it with 'riegel stop %s'", info->id);
    }
    if (streq(info->mode, "direct")) {
        error_set(err, 0, "run %s was in direct mode, which keeps no journal", info->id);
        return error_hint(err, "to undo another run, name it; 'riegel runs' lists them");
    }
    if (subject->host.fds[JOURNAL_WORKSPACE] < 0) {
        error_set(err, 0, "the workspace of run %s is no longer at '%s'", info->id,
                  info->workspace);
        return error_hint(err, "move it back there, or make an empty folder of that name");
    }
    if (subject_count_waiting(subject))
        say("what run %s has staged is not in the workspace; 'riegel discard %s' drops it",
            info->id, info->id);
    if (undo_applies(subject, request, outcome, err) < 0)
        return -1;
    return undo_journal(subject, request, record_is_run(info), outcome, err);
}
