/* Carries rules from one policy into another, which may have another workspace and home. */
#pragma once

#include "policy/policy.h"

/* The copy keeps the rule's name and origin. `text`, unless NULL, replaces its path or pattern. An
 * entry of files.read or files.write that does not exist is left out. Obeys no lock. */
must_check int policy_copy_rule(struct policy *to, const struct policy_rule *rule, const char *text,
                                struct error *err);
