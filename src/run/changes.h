/* What the part that keeps a run's changes offers to the others. */
#pragma once

#include "run/run.h"

/* In live mode, from `prepare` on: the journal's folder, opened with O_PATH on the host's mount,
 * for journal_open. Borrowed. In the other modes -1. */
int run_changes_journal_fd(const struct run *run);

/* For this part's own files: shows what the run holds, and applies it if the user says so. Does
 * nothing unless a user is there to answer. */
must_check int run_changes_offer(struct run *run, struct error *err);
