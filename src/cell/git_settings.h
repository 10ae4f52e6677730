/* Carries the user's git identity and habits into a cell, and none of the tokens beside them. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"
#include "git/config.h"

/* Appends the harmless part of the host's system and user settings to `config`, and plans the
 * files that they refer to. Adds to `trusted` every setting that no cell could have written. */
void git_settings_carry(struct buf *config, struct git_config *trusted, struct cell_plan *plan,
                        const struct places *places);

/* Appends one setting in git's format. A NULL value is true. */
void git_settings_put(struct buf *config, const char *key, const char *value);
