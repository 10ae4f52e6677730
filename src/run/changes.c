/* Keeps a run's changes: makes the journal's folder. */
#include "run/changes.h"

#include "base/fs.h"
#include "policy/policy.h"
#include "record/record.h"

struct run_changes {
    int journal_fd;
};

int run_changes_journal_fd(const struct run *run)
{
    return run->changes ? run->changes->journal_fd : -1;
}

static int prepare(struct run *run, struct error *err)
{
    run->changes = xcalloc(1, sizeof *run->changes);
    run->changes->journal_fd = fs_make_dirs(record_fd(run->record), "journal", 0700);
    if (run->changes->journal_fd < 0)
        return error_set(err, errno, "cannot make the journal in '%s'", record_path(run->record));
    return 0;
}

static void finish(struct run *run)
{
    if (run->changes)
        close_fd(&run->changes->journal_fd);
    free(take_ptr(&run->changes));
}

const struct run_part changes_part = { .prepare = prepare, .finish = finish };
