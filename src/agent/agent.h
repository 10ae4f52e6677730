/* The coding agents that riegel knows by name, and the policy that each of them needs. */
#pragma once

#include "base/error.h"
#include "base/places.h"
#include "base/strv.h"

#include <jansson.h>
#include <stdbool.h>

bool agent_is_name(const char *word);

/* Computes the agent's preset from the user's environment, the user's own settings for that agent
 * and `args`, the words after its name (may be NULL). Nothing that a cell could have written has a
 * say. With `defaults_only`, none of those adds a host. Returns a new reference, or NULL. */
must_check json_t *agent_preset(const char *name, const struct places *places,
                                const struct strv *args, bool defaults_only, struct error *err);
