/* Removes old records, by record.keep and record.max_size. */
#pragma once

#include "base/places.h"
#include "policy/policy.h"

struct pruning {
    bool dry_run;
    struct strv removed; /* ids */
    uint64_t removed_bytes, kept_bytes;
    size_t kept,
        waiting; /* records; the second counts those that stay only for what waits in them */
};

/* Never removes a record that is alive, or whose changes wait to be applied. Size alone never
 * removes the latest run that changed something in a workspace. */
must_check int prune_records(const struct places *places, const struct policy *policy,
                             struct pruning *pruning, struct error *err);

/* For the end of a run that has saved this many bytes. Mostly costs one system call, and otherwise
 * stops after a moment, to go on at the end of the next run. */
void prune_if_due(const struct places *places, const struct policy *policy, uint64_t saved_bytes);
