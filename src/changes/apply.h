/* Accepts or drops the changes that wait: held names, and those of staged runs. */
#pragma once

#include "changes/edit.h"
#include "changes/outcome.h"
#include "changes/subject.h"
#include "workspace/held.h"

/* Call all that change something with edit_lock held. A `run_id` of NULL stands for every run. */

must_check int apply_held(const struct places *places, const char *run_id,
                          const struct request *request, struct outcome *outcome,
                          struct error *err);
/* With `edit`, a copy of each dropped file is kept in that record. */
must_check int discard_held(const struct places *places, const char *run_id,
                            const struct request *request, struct edit *edit,
                            struct outcome *outcome, struct error *err);
/* Whether a command with this run and selection is about the entry. */
bool held_is_meant(const struct held_entry *entry, const char *run_id,
                   const struct selection *selection);
/* Appends the content, or a symlink's text, of what held_open_content or held_open_original gave.
 * Takes fd, which may be -1 for nothing. */
must_check int held_read_version(int fd, struct file_state *state, struct buf *out);

must_check int apply_staged(struct subject *subject, const struct request *request,
                            struct outcome *outcome, struct error *err);
must_check int discard_staged(struct subject *subject, const struct request *request,
                              struct outcome *outcome, struct error *err);

/* For the files of this module. */
must_check int apply_staged_git(struct subject *subject, const struct request *request,
                                struct edit *edit, struct outcome *outcome, struct error *err);
