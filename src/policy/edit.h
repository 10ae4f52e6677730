/* Changes one entry in the text of a policy, and leaves its comments and layout alone. No I/O. */
#pragma once

#include "policy/merge.h"

enum policy_edit { EDIT_ADD, EDIT_REMOVE };

/* Applies "KEY VALUE", as --set would read it, to `text`. `policy` says where paths start, and
 * relative plain paths start at base_dir. For EDIT_REMOVE a NULL value stands for all of the key.
 * Returns 1 if the text changed, and 0 if there was nothing to do. The result is UTF-8. */
must_check int policy_edit(const struct policy *policy, const char *file, struct buf *text,
                           enum policy_edit edit, const char *key, const char *value,
                           const char *base_dir, struct error *err);
