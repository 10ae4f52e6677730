/* The "always" answers of a repository: one small file each, in riegel's state. */
#pragma once

#include "base/places.h"
#include "steer/ask/question.h"

enum { REMEMBERED_ID_LENGTH = 10 };

/* In each, `topic->reading` names the answer that allows reading only. */

/* Returns 1 if there is such an answer, 0 if not, or -1 for a file that cannot be used. */
must_check int remembered_find(const struct places *places, const struct ask_topic *topic,
                               struct error *err);
must_check int remembered_add(const struct places *places, const struct ask_topic *topic,
                              struct error *err);

/* An array of {"id", "kind", "subject", "read_only", "time"}, oldest first, escaped for display.
 * A file that cannot be used is named on stderr and left out. Returns a new reference. */
must_check json_t *remembered_list(const struct places *places, struct error *err);
must_check int remembered_forget(const struct places *places, const char *id, struct error *err);
