/* How rules get into a policy. Only for src/policy. */
#pragma once

#include "base/map.h"
#include "policy/keys.h"

struct policy_store {
    struct policy_rule **owned; /* also those that were replaced or taken back */
    size_t owned_count;
    const struct policy_rule **settings; /* by row of policy_keys */
    struct map places;                   /* a rule's identity -> its index in its list, plus 1 */
    struct map texts;                    /* what origins point to */
    struct map net;                      /* see net_index.h */
    size_t grant_count;
};

#define cleanup_rule cleanup(rule_free)
void rule_free(struct policy_rule **rule);

/* Takes the rule. It replaces a single value or a map's member of the same name, and is dropped if
 * its list holds the same entry already. Obeys no lock: that is for policy/merge.h. */
void policy_store(struct policy *policy, struct policy_rule *rule);
/* The rule that storing this one would replace or repeat, or NULL. */
const struct policy_rule *policy_counterpart(const struct policy *policy,
                                             const struct policy_rule *rule);
/* A map's member, or NULL. */
const struct policy_rule *policy_member(const struct policy *policy, const struct policy_key *key,
                                        const char *name);
/* Takes from a list the rules for which `unwanted` is true. */
void policy_drop(struct policy *policy, const struct policy_key *key,
                 bool (*unwanted)(const struct policy_rule *rule, const void *context),
                 const void *context);

void path_index_add(struct policy *policy, struct policy_list *list,
                    const struct policy_rule *rule);
void path_index_free(struct path_index *index);
