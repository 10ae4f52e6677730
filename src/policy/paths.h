/* Matches paths against workspace.protect, workspace.unprotect, files.hide and files.unhide.
 *
 * A path is clean, and either absolute or relative to the workspace ("" is the workspace). No call
 * does I/O, or takes longer with more patterns. A pattern's rule->value is its absolute form, or
 * has no slash if it matches at any depth. */
#pragma once

#include "policy/policy.h"

enum path_flag {
    PATH_IGNORE_CASE = 1,
    PATH_NOT_FOLDER = 2, /* known to be no folder, so "name/" does not match it */
};

/* The rule that matches the path or one of its parents, or NULL. */
const struct policy_rule *policy_match_path(const struct policy_list *patterns, const char *path,
                                            unsigned flags);

/* False only if nothing below the folder can match, in any letter case: a scan may skip it. */
bool policy_may_match_below(const struct policy_list *patterns, const char *folder);
/* The same, leaving out patterns that match at any depth. If this is false for both names of a
 * renamed folder, and neither matches itself, the rename changes the class of nothing in it. */
bool policy_anchored_below(const struct policy_list *patterns, const char *folder);
/* Whether a pattern spells out the path's last name and goes on below it, as "pkg/?/deploy.yml"
 * does for "pkg/x". Ignores case, and may err toward true. */
bool policy_leads_to_match(const struct policy_list *patterns, const char *path);

/* For files.read and files.write: the entry that holds this absolute path, or NULL. */
const struct policy_rule *policy_find_grant(const struct policy_list *paths, const char *path);
