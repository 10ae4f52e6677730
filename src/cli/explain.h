/* What `riegel explain` finds out. Nothing here changes or sends anything. */
#pragma once

#include "base/places.h"
#include "cli/command.h"
#include "policy/policy.h"

/* Each returns a new object, as steer_explain does, or NULL. */
must_check json_t *explain_path(const struct places *places, const struct policy *policy,
                                const char *path, bool writing, struct error *err);
must_check json_t *explain_net(const struct args *args, const struct policy *policy,
                               const char *method, const char *url, struct error *err);

struct explanation {
    const char *decision; /* allow, ask, deny, hold or hide */
    const char *target;
    const struct policy_rule *rule; /* NULL for a built-in one */
    const char *built_in;           /* the name of that */
    const char *reason;
    const char *hint; /* how to change the outcome, or NULL */
};

must_check json_t *explanation_to_json(const struct explanation *explanation);
/* How to get rid of a rule, which depends on who wrote it. */
returns_memory char *explain_how_to_lift(const struct policy_rule *rule);
/* The flag that allows it for one run and the command that does for good, or the lock on the key.
 */
returns_memory char *explain_how_to_add(const struct policy *policy, const char *key,
                                        const char *flag, const char *value);
