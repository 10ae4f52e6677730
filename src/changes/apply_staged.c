/* Writes a staged run's files to the workspace, or drops them. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/apply.h"
#include "changes/guard.h"
#include "changes/merge.h"
#include "workspace/journal_copy.h"

enum action { SKIP, ALREADY, WRITE, MERGE, CONFLICT, REFUSE };

struct step {
    enum action action;
    uint32_t mode; /* of what the host has now */
    char *why;
    struct buf merged;
};

struct applying {
    struct subject *subject;
    const struct request *request;
    struct outcome *outcome;
    struct step *steps;
    struct guard guard;
    struct merging merging;
    struct edit edit;
};

static void decide(struct step *step, enum action action, const char *why)
{
    step->action = action;
    free(step->why);
    step->why = why ? xstrdup(why) : NULL;
}

static bool same_content(struct subject *subject, const struct change *change, bool as_before)
{
    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    cleanup_buf struct buf text = BUF_INIT(PATH_MAX);
    struct file_version now;
    bool exact;
    if (tree_version(&subject->host, change->root, change->path, &now, &space) < 0)
        return false;
    if (S_ISLNK(now.state.mode))
        return (as_before ? subject_read_before(subject, change, &text)
                          : subject_read_after(subject, change, &text, &exact)) == 0 &&
               cursor_equals(now.link_text, buf_text(&text));
    cleanup_fd int now_fd = tree_open_file(&subject->host, change->root, change->path);
    cleanup_fd int other_fd =
        as_before ? copy_open(subject->journal_fd, copy_blob_name(change->before.blob).text)
                  : subject_open_after(subject, change, &exact);
    return !S_ISREG(now.state.mode) || tree_same_content(now_fd, other_fd);
}

static bool host_is_unchanged(struct applying *applying, const struct change *change,
                              const struct file_state *now)
{
    const struct file_state *before = &change->before.state;
    if (change->flags & CHANGE_FOREIGN)
        return false;
    if (S_ISDIR(now->mode) && S_ISDIR(before->mode))
        return true;
    /* An apply that was killed may have removed one kind of thing, and not yet put the other. */
    if (!now->mode && before->mode && change->after.mode)
        return S_ISDIR(before->mode) != S_ISDIR(change->after.mode);
    if (now->mode != before->mode)
        return false;
    return change_same_stamp(now, before) ||
           (now->size == before->size && same_content(applying->subject, change, true));
}

static int plan_change(struct applying *applying, const struct change *change, struct step *step,
                       struct error *err)
{
    struct subject *subject = applying->subject;
    const struct file_state *after = &change->after;
    struct file_state now;
    if (tree_state(&subject->host, change->root, change->path, &now) < 0)
        return error_set(err, errno, "cannot look at '%s'", change->path);
    step->mode = now.mode;
    bool same_kind = (now.mode & S_IFMT) == (after->mode & S_IFMT);
    if (S_ISSOCK(after->mode) ||
        (same_kind && (!now.mode || (!((now.mode ^ after->mode) & 0777) &&
                                     same_content(subject, change, false))))) {
        decide(step, ALREADY, NULL);
    } else if (host_is_unchanged(applying, change, &now) || applying->request->force ||
               (same_kind && S_ISDIR(now.mode))) {
        decide(step, WRITE, NULL);
    } else if (same_kind && S_ISREG(now.mode)) {
        const char *why;
        step->merged = BUF_INIT(4 * (size_t)MERGE_MAX_BYTES);
        int merged = merging_merge(&applying->merging, change, &step->merged, &why, err);
        if (merged < 0)
            return -1;
        decide(step, merged ? MERGE : CONFLICT, merged ? NULL : why);
    } else {
        decide(step, CONFLICT,
               !after->mode ? "deleted in the cell, and changed on the host"
               : !now.mode  ? "changed in the cell, and deleted on the host"
                            : "the host has another kind of file there");
    }
    return 0;
}

static char *gate_objection(struct applying *applying, const struct change *change,
                            const struct step *step, enum git_file file)
{
    struct subject *subject = applying->subject;
    cleanup_buf struct buf before = BUF_INIT(GIT_GATE_MAX_BYTES);
    cleanup_buf struct buf after = BUF_INIT(GIT_GATE_MAX_BYTES);
    cleanup_free char *path = tree_absolute(&subject->host, change->root, change->path);
    if (!change->after.mode)
        return NULL;
    if ((step->mode && tree_read(&subject->host, change->root, change->path, &before) < 0) ||
        tree_read(&subject->upper, change->root, change->path, &after) < 0)
        return xstrdup("is not a small, regular file");
    return git_gate_objection(&(struct git_change){
        .file = file,
        .path = path,
        .before = buf_cursor(&before),
        .after = buf_cursor(step->action == MERGE ? &step->merged : &after),
        .workspace = subject->places.workspace,
        .git_common_dir = subject->places.git_common_dir,
    });
}

static bool is_unsafe_mode(uint32_t old, uint32_t new)
{
    return S_ISDIR(old) && ((old & ~new &(S_IRUSR | S_IXUSR)) || (new & ~old &S_IWOTH));
}

static char *objection_to(struct applying *applying, const struct change *change,
                          const struct step *step, struct name_verdict verdict,
                          const char *absolute)
{
    if (S_ISLNK(change->after.mode) &&
        (verdict.guarded || names_pinned_below(applying->guard.names, absolute)))
        return xstrdup("a symlink on the way to a protected name");
    return verdict.class == NAME_GATED && !S_ISDIR(change->after.mode)
               ? gate_objection(applying, change, step, verdict.git_file)
               : NULL;
}

static int plan_protection(struct applying *applying, const struct change *change,
                           struct step *step, struct error *err)
{
    struct name_verdict verdict;
    struct name_verdict replaced;
    uint32_t mode = change->after.mode ? change->after.mode : step->mode;
    int makes = change->after.mode ? guard_makes_git_folder(&applying->guard, change, err) : 0;
    if (makes < 0 || guard_classify(&applying->guard, change, mode, &verdict, err) < 0 ||
        guard_classify(&applying->guard, change, step->mode ? step->mode : mode, &replaced, err) <
            0)
        return -1;
    if (replaced.class >= NAME_REFUSED)
        verdict = replaced;

    cleanup_free char *absolute =
        tree_absolute(&applying->subject->host, change->root, change->path);
    cleanup_free char *objection = objection_to(applying, change, step, verdict, absolute);
    bool named = strv_contains(&applying->request->selection.paths, absolute);
    if (verdict.class >= NAME_REFUSED) {
        decide(step, REFUSE, verdict.rule);
    } else if (makes && guard_folder_is_tainted(&applying->guard, change, INT64_MIN)) {
        decide(step, CONFLICT, "it would make a git folder of files that are there already");
    } else if (verdict.guarded && S_ISDIR(mode) && change->after.mode &&
               is_unsafe_mode(step->mode, mode)) {
        decide(step, REFUSE, "its mode would hide protected names, or open them to everyone");
    } else if (objection && !named) {
        cleanup_free char *why = xasprintf("%s; to accept that, name it after --", objection);
        decide(step, CONFLICT, why);
    } else if (verdict.quiet && !named && !S_ISDIR(mode)) {
        decide(step, REFUSE, "an agent's local setting");
    } else if (verdict.class == NAME_HELD && !S_ISDIR(mode)) {
        decide(step, step->action, verdict.rule);
    }
    return 0;
}

static bool is_written(const struct step *step)
{
    return step->action == WRITE || step->action == MERGE;
}

static int plan(struct applying *applying, struct error *err)
{
    struct subject *subject = applying->subject;
    const struct change_set *set = &subject->set;
    cleanup_free bool *needed = xcalloc(set->count + 1, sizeof *needed);
    for (size_t i = set->count; i-- > 0;) {
        const struct change *change = &set->items[i];
        cleanup_free char *absolute = tree_absolute(&subject->host, change->root, change->path);
        if (!subject_is_waiting(subject, change) ||
            !(selection_has(&applying->request->selection, absolute) || needed[i]))
            continue;
        if (plan_change(applying, change, &applying->steps[i], err) < 0)
            return -1;
        if (is_written(&applying->steps[i]))
            guard_plan(&applying->guard, change, change->after.mode != 0);
        cleanup_free char *parent = path_parent(change->path);
        const struct change *above = change_find(set, change->root, parent);
        if (above && change->after.mode && !S_ISDIR(above->before.state.mode))
            needed[above - set->items] = true;
    }
    for (size_t i = 0; i < set->count; i++) {
        struct step *step = &applying->steps[i];
        if (is_written(step) && plan_protection(applying, &set->items[i], step, err) < 0)
            return -1;
    }
    return 0;
}

static int give_up_on(struct step *step, struct error *err)
{
    if (err->code != ENOTDIR && err->code != EISDIR && err->code != ENOTEMPTY &&
        err->code != EEXIST && err->code != ENAMETOOLONG && err->code != EBUSY)
        return -1;
    decide(step, CONFLICT,
           err->code == ENOTDIR     ? "on the host, its folder is a file or a symlink"
           : err->code == ENOTEMPTY ? "on the host, there is more in this folder"
                                    : strerror(err->code));
    return 0;
}

static int write_file(struct applying *applying, const struct change *change,
                      const struct step *step, struct error *err)
{
    struct subject *subject = applying->subject;
    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    struct file_version version = edit_fresh_version(change->after.mode);
    struct file_version model;
    bool link = S_ISLNK(change->after.mode);
    /* The cell's extended attributes are left behind; the host's stay. */
    if (tree_version(link ? &subject->upper : &subject->host, change->root, change->path, &model,
                     &space) < 0)
        return error_set(err, errno, "cannot look at '%s'", change->path);
    version.link_text = link ? model.link_text : version.link_text;
    version.xattrs = link ? version.xattrs : model.xattrs;
    if (step->action == MERGE && change->after.mode == change->before.state.mode)
        version.state.mode = step->mode;

    cleanup_fd int fd = step->action == MERGE
                            ? fs_memory_file("merged", step->merged.data, step->merged.length)
                            : tree_open_file(&subject->upper, change->root, change->path);
    if (fd < 0 && S_ISREG(change->after.mode))
        return error_set(err, errno, "cannot read the staged '%s'", change->path);
    return edit_put(&applying->edit, change->root, change->path, &version, fd, err);
}

static int set_folder_mode(struct applying *applying, const struct change *change,
                           struct error *err)
{
    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    struct file_version version;
    if (tree_version(applying->edit.tree, change->root, change->path, &version, &space) < 0)
        return error_set(err, errno, "cannot look at '%s'", change->path);
    version.state.mode = (version.state.mode & ~0777U) | (change->after.mode & 0777);
    return edit_attributes(&applying->edit, change->root, change->path, &version, err);
}

static int write_step(struct applying *applying, const struct change *change,
                      const struct step *step, int pass, struct error *err)
{
    struct edit *edit = &applying->edit;
    bool folder = S_ISDIR(change->after.mode);
    bool in_the_way = step->mode && (!change->after.mode || folder != S_ISDIR(step->mode));
    if (pass == 0)
        return in_the_way ? edit_remove(edit, change->root, change->path, false, err) : 0;
    if (pass == 2)
        return folder ? set_folder_mode(applying, change, err) : 0;
    if (folder)
        return S_ISDIR(step->mode) ? 0
                                   : edit_make_folder(edit, change->root, change->path, 0700, err);
    return change->after.mode ? write_file(applying, change, step, err) : 0;
}

/* Removes from the bottom up, writes from the top down, and sets folders' modes last. */
static int write_all(struct applying *applying, struct error *err)
{
    const struct change_set *set = &applying->subject->set;
    for (int pass = 0; pass < 3; pass++) {
        for (size_t n = 0; n < set->count; n++) {
            size_t i = pass == 1 ? n : set->count - 1 - n;
            struct step *step = &applying->steps[i];
            if (is_written(step) && write_step(applying, &set->items[i], step, pass, err) < 0 &&
                give_up_on(step, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int conclude(struct applying *applying, const struct change *change, const struct step *step,
                    struct error *err)
{
    cleanup_free char *path = outcome_path(&applying->subject->host, change->root, change->path);
    cleanup_free char *key = tree_key(change->root, change->path);
    const char *action = step->action == MERGE ? "merge" : change->after.mode ? "write" : "remove";
    cleanup_free char *refusal =
        step->action == REFUSE ? xasprintf("not applied (%s)", step->why) : NULL;
    if (step->action == CONFLICT)
        outcome_conflict(applying->outcome, path, step->why);
    else if (refusal)
        outcome_note(applying->outcome, path, refusal);
    else if (is_written(step))
        outcome_change(applying->outcome, action, path, step->why);
    if (step->action == SKIP || step->action == CONFLICT || applying->request->dry_run)
        return 0;
    if (is_written(step) && step->why && edit_note(&applying->edit, action, path, err) < 0)
        return -1;
    return subject_settle(applying->subject, key, false, err);
}

static int apply(struct applying *applying, struct error *err)
{
    struct subject *subject = applying->subject;
    if (plan(applying, err) < 0 || (!applying->request->dry_run && write_all(applying, err) < 0))
        return -1;
    for (size_t i = 0; i < subject->set.count; i++)
        if (conclude(applying, &subject->set.items[i], &applying->steps[i], err) < 0)
            return -1;
    return apply_staged_git(subject, applying->request, &applying->edit, applying->outcome, err);
}

static int check_ended(const struct subject *subject, struct error *err)
{
    if (!subject->info.alive)
        return 0;
    error_set(err, 0, "run %s is still going", subject->info.id);
    return error_hint(err, "wait for it, or end it with 'riegel stop %s'", subject->info.id);
}

int apply_staged(struct subject *subject, const struct request *request, struct outcome *outcome,
                 struct error *err)
{
    if (check_ended(subject, err) < 0)
        return -1;
    struct applying applying = {
        .subject = subject,
        .request = request,
        .outcome = outcome,
        .steps = xcalloc(subject->set.count + 1, sizeof *applying.steps),
        .guard = { .subject = subject },
        .merging = { .subject = subject, .git.places = &subject->places },
        .edit = { &subject->places, &subject->host, "apply", .of = subject->info.id },
    };
    int result = apply(&applying, err);
    struct error closing;
    int status = result < 0 ? 2 : outcome->conflicts > 0;
    if (edit_finish(&applying.edit, status, outcome->record_id, result < 0 ? &closing : err) < 0)
        result = -1;
    for (size_t i = 0; i < subject->set.count; i++) {
        free(applying.steps[i].why);
        buf_free(&applying.steps[i].merged);
    }
    free(applying.steps);
    guard_free(&applying.guard);
    merging_free(&applying.merging);
    return result;
}

int discard_staged(struct subject *subject, const struct request *request, struct outcome *outcome,
                   struct error *err)
{
    if (check_ended(subject, err) < 0)
        return -1;
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        cleanup_free char *absolute = tree_absolute(&subject->host, change->root, change->path);
        cleanup_free char *path = outcome_path(&subject->host, change->root, change->path);
        cleanup_free char *key = tree_key(change->root, change->path);
        if (map_has(&subject->settled, key) || !selection_has(&request->selection, absolute))
            continue;
        if (subject_is_waiting(subject, change))
            outcome_change(outcome, "drop", path, NULL);
        if (subject_settle(subject, key, true, err) < 0)
            return -1;
    }
    cleanup_free char *dot_git = path_join(subject->places.workspace, ".git");
    if (!subject_git_is_waiting(subject) || !selection_has(&request->selection, dot_git))
        return 0;
    outcome_change(outcome, "drop", ".git", "commits, refs and the index");
    return subject_settle(subject, SUBJECT_GIT_KEY, true, err);
}
