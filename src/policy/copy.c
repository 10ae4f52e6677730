/* Carries rules from one policy into another. */
#include "policy/copy.h"

#include "base/doubt.h"
#include "policy/read.h"
#include "policy/store.h"

int policy_copy_rule(struct policy *to, const struct policy_rule *rule, const char *text,
                     struct error *err)
{
    const struct policy_key *key = rule->key;
    cleanup_json json_t *value = text ? json_string_nocheck(text) : json_deep_copy(rule->json);
    struct reader reader = { .policy = to, .internal = true, .err = err };
    cleanup_rule struct policy_rule *copy =
        read_rule(&reader, key, key->shape == KEY_MAP ? rule->text : NULL, value);
    if (!copy)
        return -1;
    free(copy->name);
    copy->name = xstrdup(rule->name);
    copy->origin = rule->origin;
    copy->only_tightens = rule->only_tightens;
    bool is_grant = key->type == TYPE_PATH && rule->value;
    if (is_grant)
        copy->value = doubt_realpath(copy->text);
    if (!is_grant || copy->value)
        policy_store(to, take_ptr(&copy));
    return 0;
}
