/* Finds what is valid in a merged policy, but cannot be what its writer meant. */
#pragma once

#include "policy/policy.h"

/* Appends one sentence for each finding. */
void policy_lint(const struct policy *policy, struct strv *warnings);
