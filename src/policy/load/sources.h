/* Keeps cells from changing the files that policies come from. Only for src/policy/load. */
#pragma once

#include "base/places.h"
#include "policy/keys.h"

/* Protects those in the workspace, and leaves in policy->source_files the real paths of the others.
 */
must_check int policy_guard_sources(struct policy *policy, const struct places *places,
                                    bool remember, struct error *err);

must_check int policy_add_pattern(struct policy *policy, const struct policy_key *key,
                                  const char *pattern, struct policy_origin origin,
                                  struct error *err);
