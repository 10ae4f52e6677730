/* The one question of a first launch in a repository. */
#pragma once

#include "base/places.h"
#include "policy/policy.h"

/* Asks, if a user is there and the repository is new. The answer is kept as a policy file in the
 * repository's state. Returns 1 if it added something, so that the policy must be loaded again. */
must_check int first_launch_ask(const struct places *places, const struct policy *policy,
                                const char *agent, struct error *err);

/* Whether a question before the launch would be seen, and could be answered. */
bool first_launch_user_is_there(void);
