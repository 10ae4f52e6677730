/* Turns what a run left behind into the set of its changes. Both append to a begun set. */
#pragma once

#include "changes/set.h"
#include "changes/tree.h"
#include "workspace/journal_log.h"

enum seal_moment {
    SEAL_AT_END, /* the run has just ended */
    SEAL_LATE,   /* it was killed, and others may have been at work since */
    SEAL_PEEK,   /* it is still going: change nothing */
};

must_check int seal_journal(struct log_reader *log, int journal_fd, struct tree *host,
                            enum seal_moment moment, struct buf *out, struct error *err);

/* `upper` holds the overlays' upper folders. Keeps the host's versions for merging. */
must_check int seal_staged(struct tree *upper, int journal_fd, struct tree *host,
                           int64_t started_ns, enum seal_moment moment, struct buf *out,
                           struct error *err);
