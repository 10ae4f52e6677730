/* The paths that a command was limited to. */
#pragma once

#include "base/places.h"
#include "base/strv.h"

/* Zeroed, it selects everything. */
struct selection {
    struct strv typed, paths; /* as typed, and absolute */
    bool *used;
};

#define cleanup_selection cleanup(selection_free)
void selection_free(struct selection *selection);

/* Relative paths start at the current folder if that is in the workspace, else at the workspace. A
 * path stands for all below it, and may hold *, ? and [...]. */
void selection_parse(struct selection *selection, const struct places *places,
                     const struct strv *typed);
/* Both take an absolute path. The second asks whether it, or something below it, was named. */
bool selection_has(const struct selection *selection, const char *path);
bool selection_reaches_into(const struct selection *selection, const char *folder);
/* Fails for a path that looks mistyped: selection_has never matched it, and nothing is there. */
must_check int selection_check_used(const struct selection *selection, struct error *err);
