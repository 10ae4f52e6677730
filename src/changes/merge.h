/* Merges a staged text file with the host's, where both have changed. */
#pragma once

#include "changes/host_git.h"
#include "changes/subject.h"

enum { MERGE_MAX_BYTES = 16 << 20 };

/* Set `subject` and git.places, and zero the rest. */
struct merging {
    struct subject *subject;
    struct host_git git;
    bool index_read;
    struct map index; /* path -> object id, as of the launch */
};

#define cleanup_merging cleanup(merging_free)
void merging_free(struct merging *merging);

/* Whether git tracked the path when the run started. */
bool merging_was_tracked(struct merging *merging, const struct change *change);
/* Returns 1 with the merged text, or 0 with the reason why there is none. */
must_check int merging_merge(struct merging *merging, const struct change *change,
                             struct buf *merged, const char **why, struct error *err);
