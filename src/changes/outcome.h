/* What undo, apply and discard are asked to do, and how they tell what they did. */
#pragma once

#include "changes/selection.h"
#include "changes/tree.h"

#include <jansson.h>
#include <stdio.h>

struct request {
    struct selection selection;
    bool dry_run, force;
};

struct outcome {
    FILE *out;
    bool as_json;
    size_t line_limit; /* of the changes that are listed as text; 0 for all */
    size_t changes, conflicts;
    char record_id[16]; /* of the latest undo or apply that was recorded */
    json_t *lists;
};

#define cleanup_outcome cleanup(outcome_free)
void outcome_free(struct outcome *outcome);

/* `action` is one word. `detail` and `why` may hold text from the cell; `detail` may be NULL. */
void outcome_change(struct outcome *outcome, const char *action, const char *path,
                    const char *detail);
/* Something was left as it is. Only a conflict makes the command exit with 1. */
void outcome_conflict(struct outcome *outcome, const char *path, const char *why);
void outcome_note(struct outcome *outcome, const char *path, const char *why);

/* Prints the end, with `verb` such as "undo", and returns the exit status. */
int outcome_finish(struct outcome *outcome, const struct request *request, const char *verb,
                   const char *run_id);

/* A path as it is shown: relative in the workspace, else absolute. */
returns_memory char *outcome_path(const struct tree *tree, enum journal_root root,
                                  const char *path);
