/* The command rules of a policy, in a form that takes no time to load: the hook starts afresh for
 * every tool call. */
#pragma once

#include "base/buf.h"
#include "base/inside.h"
#include "policy/policy.h"

/* Holds the packed rules. */
#define INSIDE_RULES INSIDE_DIR "/command-rules"

enum { RULES_MAX_BYTES = 16 << 20 };

struct command_rule {
    enum policy_decision decision;
    bool only_tightens;
    const char *program;
    const char *rest; /* the other words, separated by spaces */
    const char *name, *origin;
};

/* Every text points into `packed`. */
struct command_rules {
    struct buf packed;
    const char *home, *workspace;
    struct command_rule otherwise;
    struct command_rule *items;
    size_t count;
};

#define RULES_INIT ((struct command_rules){ .packed = BUF_INIT(RULES_MAX_BYTES) })
#define cleanup_rules cleanup(rules_free)

/* Both start from RULES_INIT. */
must_check int rules_from_policy(struct command_rules *rules, const struct policy *policy,
                                 struct error *err);
/* Reads another's `packed`. */
must_check int rules_read(struct command_rules *rules, int fd, struct error *err);
void rules_free(struct command_rules *rules);

/* Whether the policy says anything about commands. */
static inline bool rules_need_gate(const struct command_rules *rules)
{
    return rules->count > 0 || rules->otherwise.decision != POLICY_ALLOW;
}
