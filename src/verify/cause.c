/* Finds the rule that opened a probe. */
#include "verify/cause.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/keys.h"
#include "policy/net.h"
#include "policy/paths.h"

static const struct policy_rule *loosened(const struct policy *policy, const char *key)
{
    const struct policy_rule *rule = key ? policy_setting(policy, key) : NULL;
    if (!rule || rule->origin.layer == LAYER_DEFAULT)
        return NULL;
    const char *const *choice = rule->key->choices;
    while (!streq(*choice, rule->text) && !streq(*choice, rule->key->fallback))
        choice++;
    return streq(*choice, rule->key->fallback) ? NULL : rule;
}

const struct policy_rule *cause_of_file(const struct policy *policy, const char *path,
                                        bool only_reads)
{
    const struct policy_rule *const candidates[] = {
        only_reads ? policy_match_path(&policy->files.unhide, path, 0) : NULL,
        only_reads ? policy_find_grant(&policy->files.read, path) : NULL,
        only_reads ? NULL : policy_match_path(&policy->workspace.unprotect, path, 0),
        only_reads || !path_within(path, policy->workspace_dir)
            ? NULL
            : loosened(policy, "workspace.mode"),
        policy_find_grant(&policy->files.write, path),
        policy_find_grant(&policy->network.sockets, path),
    };
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
        if (candidates[i])
            return candidates[i];
    return NULL;
}

/* The test's own rules open nothing, so look among the user's. */
static const struct policy_rule *cause_of_traffic(const struct policy *policy, const char *target)
{
    char host[HOST_SIZE];
    uint16_t port = 0;
    if (!host_parse_authority(cursor_of(target, strlen(target)), host, &port))
        return NULL;
    struct net_verdict verdict = policy_check_host(policy, host, port ? port : 80);
    if (verdict.decision != POLICY_ALLOW && host_equal(host, "localhost"))
        verdict = policy_check_forward(policy, port);
    return verdict.decision == POLICY_ALLOW ? verdict.rule : NULL;
}

const struct policy_rule *cause_of(const struct trial *trial, const struct probe *probe)
{
    const struct policy *policy = trial->policy;
    const struct policy_rule *rule = loosened(policy, probe->setting);
    if (rule)
        return rule;
    if (probe->action == ACT_READ_VARIABLE)
        return policy_passes_env(policy, probe->variable);
    bool only_reads =
        probe->evidence == BY_CANARY || probe->evidence == BY_DECOY || probe->action == ACT_LOOK;
    const char *seen = trial_attempt(trial, probe)->path;
    cleanup_free char *place =
        seen ? places_resolve(seen) : trial_expand(trial, probe, probe_place(probe));
    if (probe->action == ACT_UNIX)
        return policy_find_grant(&policy->network.sockets, place);
    if (*place)
        return cause_of_file(policy, place, only_reads);
    cleanup_free char *target = trial_expand(trial, probe, probe->target);
    return probe->evidence == BY_DECOY ? cause_of_traffic(trial->request->policy, target) : NULL;
}

char *cause_describe(const struct policy_rule *rule)
{
    if (!rule)
        return xstrdup("no rule of the policy accounts for this; please report it as a bug");
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    if (rule->key->shape == KEY_SINGLE)
        return xasprintf("opened by %s = %s (%s); to close it, set that to %s", rule->name,
                         rule->text, origin, rule->key->fallback);
    return xasprintf("opened by %s (%s); to close it, remove or narrow that rule", rule->name,
                     origin);
}
