/* What `riegel explain command` says about shell text. Touches nothing. */
#pragma once

#include "base/places.h"

#include <jansson.h>

struct policy;

/* Returns a new object:
 *   decision  "allow", "ask" or "deny": the strictest of all commands. Text that cannot be
 *             resolved before it runs is "ask", with "resolved": false.
 *   resolved  whether every command could be judged
 *   target    the command that decided, or the text
 *   rule      such as "commands.deny: git push", "commands.otherwise" or "built-in: ..."
 *   origin    where the rule was written, such as "FILE:LINE"; "" for a built-in rule
 *   reason    one sentence; hint: how to change the outcome, or ""
 *   commands  for each command found, an object with decision, resolved, target and rule
 * The strings are valid UTF-8 and escaped for a terminal. */
must_check json_t *steer_explain(const struct policy *policy, const struct places *places,
                                 const char *text);
