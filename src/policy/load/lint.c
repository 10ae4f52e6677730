/* Finds what is valid in a merged policy, but cannot be what its writer meant. */
#include "policy/load/lint.h"

#include "policy/net_index.h"
#include "policy/paths.h"

static void warn(struct strv *warnings, const struct policy_rule *rule, const char *what,
                 const struct policy_rule *because)
{
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    cleanup_free char *other = because ? policy_origin_text(&because->origin) : NULL;
    cleanup_free char *tail = because ? xasprintf(" '%s' (%s)", because->name, other) : NULL;
    strv_push(warnings, xasprintf("%s: '%s' %s%s", origin, rule->name, what, tail ? tail : ""));
}

static bool is_reachable(const struct policy *policy, const char *host)
{
    POLICY_FOREACH (rule, &policy->network.allow) {
        const struct net_rule *net = rule->net;
        const char *both = host_matches(net->host, host)   ? host
                           : host_matches(host, net->host) ? net->host
                                                           : NULL;
        if (both && !rule->only_tightens && net->protocol == NET_HTTP &&
            policy_check_host(policy, both, net->port ? net->port : 443).decision != POLICY_DENY)
            return true;
    }
    return false;
}

static void lint_credential(const struct policy *policy, const struct policy_rule *rule,
                            struct strv *warnings)
{
    const struct strv *hosts = &rule->credential->hosts;
    for (size_t i = 0; i < hosts->count; i++)
        if (is_reachable(policy, hosts->items[i]))
            return;
    cleanup_free char *what =
        xasprintf("has no host that is reachable: add %s to network.allow", hosts->items[0]);
    warn(warnings, rule, what, NULL);
}

static void lint_allowed_host(const struct policy *policy, const struct policy_rule *rule,
                              struct strv *warnings)
{
    const struct net_rule *net = rule->net;
    struct net_verdict verdict = policy_check_host(policy, net->host, net->port ? net->port : 443);
    if (verdict.rule == &net_address_rule)
        warn(warnings, rule, "leads to an address that is always refused", NULL);
    else if (verdict.decision == POLICY_DENY)
        warn(warnings, rule, "is overruled by", verdict.rule);
    else if (verdict.protocol < net->protocol)
        warn(warnings, rule, "is served as HTTP, since another rule must see that host's requests",
             NULL);
}

static bool has_first_name(const char *pattern)
{
    cleanup_free char *first = xstrndup(pattern, 1 + strcspn(pattern + 1, "/"));
    return strchr(first, '*') == first + 1 || access(first, F_OK) == 0;
}

void policy_lint(const struct policy *policy, struct strv *warnings)
{
    POLICY_FOREACH (rule, &policy->credentials)
        if (!rule->origin.preset)
            lint_credential(policy, rule, warnings);
    POLICY_FOREACH (rule, &policy->network.allow)
        if (!rule->origin.preset)
            lint_allowed_host(policy, rule, warnings);

    const struct policy_list *grants[] = { &policy->files.read, &policy->files.write };
    for (size_t i = 0; i < ARRAY_SIZE(grants); i++) {
        POLICY_FOREACH (rule, grants[i]) {
            const struct policy_rule *hidden =
                policy_match_path(&policy->files.hide, rule->text, 0);
            if (hidden)
                warn(warnings, rule, "is overruled by", hidden);
        }
    }
    /* In a .gitignore, "/x" starts at the project. */
    const struct policy_list *lists[] = { &policy->workspace.protect, &policy->workspace.unprotect,
                                          &policy->files.hide, &policy->files.unhide };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        POLICY_FOREACH (rule, lists[i])
            if (*rule->text == '/' && !has_first_name(rule->text))
                warn(warnings, rule,
                     "is absolute, and nothing is there; './x' starts at the workspace", NULL);
}
