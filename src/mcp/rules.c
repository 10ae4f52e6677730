/* Judges an MCP tool by the policy's tool rules. */
#include "mcp/rules.h"

#include "policy/glob.h"

#include <ctype.h>
#include <string.h>

typedef bool matcher(const char *pattern, const char *tool, unsigned flags);

static const struct policy_rule *find_rule(const struct policy_list *rules, const char *tool,
                                           matcher *matches, unsigned flags, bool firm_only)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct policy_rule *rule = rules->items[i];
        if (!(firm_only && rule->only_tightens) && matches(rule->text, tool, flags))
            return rule;
    }
    return NULL;
}

static struct tool_verdict check(const struct policy *policy, const char *tool, matcher *matches)
{
    /* Some servers look a tool up in any letter case, so only an allow rule minds it. */
    const struct policy_steering *rules = &policy->tools;
    const struct policy_rule *deny = find_rule(&rules->deny, tool, matches, GLOB_FOLD, false);
    if (deny)
        return (struct tool_verdict){ POLICY_DENY, deny };
    const struct policy_rule *allow = find_rule(&rules->allow, tool, matches, 0, false);
    bool firm_only = !allow && rules->otherwise == POLICY_DENY;
    const struct policy_rule *ask = find_rule(&rules->ask, tool, matches, GLOB_FOLD, firm_only);
    if (ask)
        return (struct tool_verdict){ POLICY_ASK, ask };
    if (allow)
        return (struct tool_verdict){ POLICY_ALLOW, allow };
    return (struct tool_verdict){ rules->otherwise, policy_setting(policy, "tools.otherwise") };
}

struct tool_verdict mcp_check_tool(const struct policy *policy, const char *tool)
{
    return check(policy, tool, glob_match);
}

static char *without_punctuation(const char *text)
{
    char *plain = xstrdup(text);
    for (char *at = plain; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/*?", *at))
            *at = '_';
    return plain;
}

static bool matches_loosely(const char *pattern, const char *tool, unsigned flags)
{
    cleanup_free char *plain_pattern = without_punctuation(pattern);
    cleanup_free char *plain_tool = without_punctuation(tool);
    return glob_match(pattern, tool, flags) || glob_match(plain_pattern, plain_tool, flags);
}

const struct policy_rule *mcp_check_readings(const struct policy *policy,
                                             const struct strv *readings, const char **tool)
{
    const struct policy_rule *otherwise = policy_setting(policy, "tools.otherwise");
    bool all_denied = readings->count > 0;
    for (size_t i = readings->count; i-- > 0;) {
        *tool = readings->items[i];
        struct tool_verdict verdict = check(policy, *tool, matches_loosely);
        if (verdict.decision == POLICY_DENY && verdict.rule != otherwise)
            return verdict.rule;
        all_denied &= verdict.decision == POLICY_DENY;
    }
    return all_denied ? otherwise : NULL;
}
