/* Widens a policy in the middle of a run. */
#include "base/text.h"
#include "policy/net.h"
#include "policy/paths.h"
#include "policy/read.h"
#include "policy/store.h"

enum { MAX_GRANTS = 10000 };

static const struct {
    const char *flag, *key;
} kinds[GRANT_KINDS] = {
    [GRANT_READ] = { "read", "files.read" },
    [GRANT_NET] = { "net", "network.allow" },
    [GRANT_NET_READ] = { "net-read", "network.allow" },
    [GRANT_FORWARD] = { "forward", "network.forward" },
    [GRANT_PUBLISH] = { "publish", "network.publish" },
};

const char *policy_grant_flag(enum grant_kind kind)
{
    return kinds[kind].flag;
}

static struct policy_rule *read_grant(const struct policy *policy, const struct policy_grant *grant,
                                      struct error *err)
{
    if (grant->kind >= GRANT_KINDS || (grant->kind == GRANT_READ && *grant->value != '/')) {
        error_set(err, 0, "malformed grant");
        return NULL;
    }
    json_t *text = json_string_nocheck(grant->value);
    cleanup_json json_t *value =
        grant->kind == GRANT_NET_READ ? json_pack("{soss}", "host", text, "methods", "read") : text;
    if (grant->kind == GRANT_PUBLISH && streq(grant->value, "auto")) {
        error_set(err, 0, "--publish auto can only be given at launch; name a port");
        return NULL;
    }
    struct reader reader = { .policy = policy, .err = err };
    struct policy_rule *rule =
        read_rule(&reader, policy_key_find(kinds[grant->kind].key), NULL, value);
    if (!rule)
        error_wrap(err, "--%s", kinds[grant->kind].flag);
    return rule;
}

/* How things stand with what the rule would allow. A rule for two ports is judged by the better. */
static struct net_verdict standing(const struct policy *policy, const struct policy_rule *rule)
{
    const struct net_rule *net = rule->net;
    if (!net)
        return policy_check_forward(policy, rule->port);
    struct net_verdict first = policy_check_host(policy, net->host, net->port ? net->port : 443);
    struct net_verdict second = policy_check_host(policy, net->host, net->port ? net->port : 80);
    return second.decision < first.decision ? second : first;
}

static int refuse(const struct policy_rule *rule, const struct policy_rule *by, struct error *err)
{
    cleanup_free char *origin = policy_origin_text(&by->origin);
    return error_set(err, 0, "%.200s cannot be granted: '%s' (%s) forbids it", rule->text, by->name,
                     origin);
}

static int check(const struct policy *policy, const struct policy_grant *grant,
                 const struct policy_rule *rule, enum policy_layer layer, struct error *err)
{
    const struct policy_rule *obstacle = policy_lock_on(policy, rule->key->name);
    if (layer != LAYER_ANSWER && layer != LAYER_GRANT)
        return error_set(err, 0, "malformed grant");
    if (policy->store->grant_count >= MAX_GRANTS)
        return error_set(err, 0, "a run takes at most %d grants", MAX_GRANTS);
    if (rule->net || grant->kind == GRANT_FORWARD) {
        struct net_verdict verdict = standing(policy, rule);
        bool by_otherwise =
            verdict.quiet || verdict.rule == policy_setting(policy, "network.otherwise");
        /* Under a lock, the only questions left are those that ask rules put. */
        if (verdict.decision != POLICY_DENY && layer == LAYER_ANSWER)
            obstacle = NULL;
        else if (verdict.decision == POLICY_DENY && !by_otherwise)
            obstacle = verdict.rule;
    } else if (grant->kind == GRANT_READ && !obstacle) {
        obstacle = policy_match_path(&policy->files.hide, rule->text, PATH_IGNORE_CASE);
    }
    return obstacle ? refuse(rule, obstacle, err) : 0;
}

int policy_grant_check(const struct policy *policy, const struct policy_grant *grant,
                       enum policy_layer layer, struct error *err)
{
    cleanup_rule struct policy_rule *rule = read_grant(policy, grant, err);
    return rule ? check(policy, grant, rule, layer, err) : -1;
}

int policy_grant_check_form(const struct policy_grant *grant, struct error *err)
{
    cleanup_policy struct policy *policy = policy_new("/", "/");
    cleanup_rule struct policy_rule *rule = read_grant(policy, grant, err);
    return rule ? 0 : -1;
}

const struct policy_rule *policy_grant_add(struct policy *policy, const struct policy_grant *grant,
                                           enum policy_layer layer, uint64_t id, struct error *err)
{
    cleanup_rule struct policy_rule *rule = read_grant(policy, grant, err);
    if (!rule || check(policy, grant, rule, layer, err) < 0)
        return NULL;
    rule->origin.layer = layer;
    rule->grant = id;
    if (grant->kind == GRANT_READ)
        rule->value = xstrdup(rule->text);
    policy->store->grant_count++;
    const struct policy_rule *added = rule;
    policy_store(policy, take_ptr(&rule));
    return added;
}

static bool has_id(const struct policy_rule *rule, const void *id)
{
    return rule->origin.layer >= LAYER_ANSWER && rule->grant == *(const uint64_t *)id;
}

void policy_grant_remove(struct policy *policy, uint64_t id)
{
    for (size_t i = 0; i < GRANT_KINDS; i++)
        if (i != GRANT_NET_READ)
            policy_drop(policy, policy_key_find(kinds[i].key), has_id, &id);
}
