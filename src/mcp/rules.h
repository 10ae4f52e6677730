/* Judges an MCP tool by the policy's tool rules. No I/O. */
#pragma once

#include "policy/policy.h"

struct tool_verdict {
    enum policy_decision decision;
    const struct policy_rule *rule; /* never NULL */
};

/* `tool` is "SERVER/TOOL". */
struct tool_verdict mcp_check_tool(const struct policy *policy, const char *tool);

/* For a tool that is known only by the name that an agent gave it. Agents replace punctuation, and
 * join server and tool in a way that may be read in several. Returns the rule that denies one of
 * those readings by name, or all of them by `otherwise`, with *tool set to the reading; or NULL. */
const struct policy_rule *mcp_check_readings(const struct policy *policy,
                                             const struct strv *readings, const char **tool);
