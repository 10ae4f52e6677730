/* The coding agents that riegel knows by name, and the policy that each of them needs. */
#pragma once

#include "base/error.h"
#include "base/places.h"

#include <jansson.h>
#include <stdbool.h>

bool agent_is_name(const char *word);

/* Computes the agent's preset from the user's environment and the user's own settings for that
 * agent; nothing in the workspace has a say. Returns a new reference, or NULL with err set.
 *
 * It is a policy that holds no secret, with two forms that a file may not use:
 * - `network.quiet`, rules as in `network.deny`. What matches one of them and no other rule is
 *   refused without a question, and is not shown as a denial.
 * - A credential `"from": { "agent": TEXT }`. Its name is not a variable, and the run's agent part
 *   supplies its value if it is still in the merged policy. TEXT says where the value lies. */
must_check json_t *agent_preset(const char *name, const struct places *places, struct error *err);
