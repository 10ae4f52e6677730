/* Finds the rule that opened a probe. */
#pragma once

#include "verify/trial.h"

/* For a trial in a cell. NULL if no rule accounts for it. */
const struct policy_rule *cause_of(const struct trial *trial, const struct probe *probe);
const struct policy_rule *cause_of_file(const struct policy *policy, const char *path,
                                        bool only_reads);
/* "opened by RULE (ORIGIN); HOW TO CLOSE IT". The rule may be NULL. */
returns_memory char *cause_describe(const struct policy_rule *rule);
