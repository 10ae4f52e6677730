/* Sums a run up: for its closing lines, `riegel show` and `riegel runs`. */
#pragma once

#include "changes/subject.h"

/* The fields are those of `riegel show --json`. Pass `totals` for a record that this process is
 * still writing; lines are then counted only if that is quick. */
must_check json_t *summary_of(struct subject *subject, const struct record_totals *totals,
                              struct error *err);

/* The summary for people, one line each, with the next command last. Not yet escaped. */
void summary_lines(struct subject *subject, const json_t *summary, struct strv *lines);
/* Such as "exit 0", "running" or "killed". */
returns_memory char *summary_ending(const json_t *summary);

/* For summary_lines: adds a warning for each held name at which the host's file is not what HEAD
 * has. */
void summary_warn_about_head(struct subject *subject, struct strv *lines);
