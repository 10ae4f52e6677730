/* Puts a workspace back as it was before a run, an undo or an apply. */
#pragma once

#include "changes/edit.h"
#include "changes/outcome.h"
#include "changes/subject.h"

/* Also takes back what was applied of the run, and drops what it holds. Call with edit_lock held.
 */
must_check int undo_record(struct subject *subject, const struct request *request,
                           struct outcome *outcome, struct error *err);

/* The rest is for the files of this module. */

enum undo_action {
    UNDO_SKIP,     /* not asked for, or not this undo's business */
    UNDO_ALREADY,  /* it is as it was */
    UNDO_RESTORE,  /* to be removed, brought back, or both */
    UNDO_FOLDER,   /* a folder that stays, and gets its attributes back */
    UNDO_CONFLICT, /* `why` says why; NULL below another conflict */
};

struct undo_step {
    enum undo_action action;
    uint32_t mode; /* of what is there now */
    bool quiet;    /* not worth a line */
    bool whole;    /* remove it with all that is in it */
    bool keeps_mode;
    bool by_files; /* a ref that goes back with the files of its reftable */
    bool secure;   /* its old content must be copied to the journal first */
    const char *why;
};

struct undo_plan {
    struct subject *subject;
    const struct request *request;
    struct undo_step *steps, *moves; /* one for each of the set's changes and moves */
    char **move_from;                /* the value that each ref has now */
    bool only_folder_times;
};

#define cleanup_undo_plan cleanup(undo_plan_free)
void undo_plan_free(struct undo_plan *plan);
/* Looks at the workspace and decides; changes nothing. */
must_check int undo_plan_make(struct undo_plan *plan, struct error *err);
void undo_plan_git(struct undo_plan *plan);
