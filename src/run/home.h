/* The private home, and the user's git settings as the cell gets them. */
#pragma once

#include "run/run.h"

/* Adds a setting, such as "url.https://host/.insteadOf", to the cell's read-only system git
 * configuration. Call from a part's `prepare`. */
void run_git_config(struct run *run, const char *key, const char *value);

/* A value from the host's system or user settings, never from the repository's; or NULL. */
const char *run_git_user_setting(const struct run *run, const char *key);

/* For the supervisor itself: before every other part's `prepare`, and after them. */
extern const struct run_part home_part;
must_check int run_home_seal(struct run *run, struct error *err);
/* Before a bind: remembers a mount point that it may leave in the private home. */
void run_home_note_mount(struct run *run, const char *source, const char *target);
