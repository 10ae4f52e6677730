/* Puts rules and their origins into JSON that is safe to show. */
#pragma once

#include "policy/policy.h"

/* All return a new reference. */

/* Any text as a JSON string: escaped, if it is not valid UTF-8. NULL becomes null. */
must_check json_t *json_of_text(const char *text);
must_check json_t *json_of_strv(const struct strv *list);
/* A rule's value as a file would hold it, with secrets masked. */
must_check json_t *policy_rule_value(const struct policy_rule *rule);
/* {"rule", "layer", "file", "line", "preset"}, with null for what does not apply. */
must_check json_t *policy_rule_origin(const struct policy_rule *rule);

/* False for an allow rule that a lock dropped, and that is kept only for its mark. */
bool policy_rule_in_force(const struct policy_rule *rule);
/* Every rule, in the order of policy_keys. The caller frees the array; it ends with NULL. */
must_check const struct policy_rule **policy_all_rules(const struct policy *policy);
