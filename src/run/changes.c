/* Keeps a run's changes: sets up its journal or overlay, and sums it up at the end. */
#include "run/changes.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/prune.h"
#include "changes/summary.h"
#include "record/store.h"
#include "workspace/held.h"
#include "workspace/journal_copy.h"

struct run_changes {
    int journal_fd;
    bool started; /* the command did; after a refusal there is nothing to sum up */
};

int run_changes_journal_fd(const struct run *run)
{
    return run->changes && run->policy->workspace.mode == MODE_LIVE ? run->changes->journal_fd : -1;
}

static int add_overlay(struct run *run, enum journal_root root, const char *folder,
                       struct error *err)
{
    cleanup_free char *store = subject_overlay_path(record_path(run->record), root);
    cleanup_fd int fd = places_make_state(store, err);
    struct stat top;
    if (fd < 0)
        return -1;
    /* The upper folder lends its mode to the top of the overlay. */
    if (stat(folder, &top) < 0 || mkdirat(fd, "upper", 0700) < 0 || mkdirat(fd, "work", 0700) < 0 ||
        fchmodat(fd, "upper", top.st_mode & 07777, 0) < 0)
        return error_set(err, errno, "cannot stage '%s' in '%s'", folder, store);
    cell_plan_add(&run->plan, CELL_OVERLAY, folder, store, CELL_WRITABLE);
    return 0;
}

/* If the host changes a file while the run lasts, the index still names what both began with. */
static int keep_index(struct run *run, struct error *err)
{
    cleanup_free char *path = run->places.git_dir ? path_join(run->places.git_dir, "index") : NULL;
    cleanup_fd int from_fd = path ? fs_open_regular(AT_FDCWD, path) : -1;
    if (from_fd < 0)
        return 0;
    cleanup_fd int to_fd =
        fs_open(record_fd(run->record), "staged/index", O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to_fd < 0 || copy_content(from_fd, to_fd) < 0)
        return error_set(err, errno, "cannot copy git's index to '%s'", record_path(run->record));
    return 0;
}

static int prepare(struct run *run, struct error *err)
{
    enum policy_mode mode = run->policy->workspace.mode;
    const char *git = run->places.git_common_dir;
    run->changes = xcalloc(1, sizeof *run->changes);
    run->changes->journal_fd = -1;
    if (mode != MODE_LIVE && mode != MODE_STAGED)
        return 0;
    if (mkdirat(record_fd(run->record), "journal", 0700) == 0)
        run->changes->journal_fd = fs_open(record_fd(run->record), "journal", O_PATH, 0);
    if (run->changes->journal_fd < 0)
        return error_set(err, errno, "cannot make the journal in '%s'", record_path(run->record));
    if (mode == MODE_LIVE)
        return 0;
    if (add_overlay(run, JOURNAL_WORKSPACE, run->places.workspace, err) < 0 ||
        (git && !path_within(git, run->places.workspace) &&
         add_overlay(run, JOURNAL_GIT, git, err) < 0))
        return -1;
    return keep_index(run, err);
}

static int ready(struct run *run, struct error *err)
{
    (void)err;
    run->changes->started = true;
    return 0;
}

static bool holds_something(struct run *run)
{
    struct error ignored;
    cleanup_held_list struct held_list list = { 0 };
    cleanup_held struct held *held = held_open(&run->places, &ignored);
    if (!held || held_list(held, &list, &ignored) < 0)
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!list.items[i].quiet && streq(list.items[i].run, record_id(run->record)))
            return true;
    return false;
}

static int say_summary(struct run *run, struct subject *subject, struct error *err)
{
    cleanup_strv struct strv lines = { 0 };
    cleanup_json json_t *summary = summary_of(subject, record_totals(run->record), err);
    if (!summary)
        return -1;
    summary_lines(subject, summary, &lines);
    for (size_t i = 0; i < lines.count; i++)
        say("%s", lines.items[i]);
    return 0;
}

static uint64_t saved_bytes(const struct subject *subject)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < subject->set.count; i++)
        bytes += subject->staged ? subject->set.items[i].after.size
                                 : subject->set.items[i].before.state.size;
    return bytes;
}

static int sum_up(struct run *run, uint64_t *saved, struct error *err)
{
    const struct record_totals *totals = record_totals(run->record);
    bool speaks = !run->quiet && run->changes->started;
    bool holds = speaks && holds_something(run);
    bool has_news = speaks && (run->on_terminal || holds || totals->denials);
    cleanup_subject struct subject subject = SUBJECT_INIT;
    if (!has_news && !subject_has_traces(record_path(run->record)))
        return 0;
    if (subject_open(&subject, &run->places, record_id(run->record), true, err) < 0)
        return -1;
    *saved = saved_bytes(&subject);
    if ((has_news || (speaks && subject_count_waiting(&subject))) &&
        say_summary(run, &subject, err) < 0)
        return -1;
    subject_close(&subject);
    return holds ? run_changes_offer(run, err) : 0;
}

static void finish(struct run *run)
{
    struct error err;
    uint64_t saved = 0;
    if (!run->changes)
        return;
    if (sum_up(run, &saved, &err) < 0)
        error_print(&err);
    prune_if_due(&run->places, run->policy, saved);
    close_fd(&run->changes->journal_fd);
    free(take_ptr(&run->changes));
}

const struct run_part changes_part = { .prepare = prepare, .ready = ready, .finish = finish };
