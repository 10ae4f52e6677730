/* Prints a policy for people. */
#pragma once

#include "policy/policy.h"

/* One line for each rule, with its origin. POLICY_LAYERS stands for every layer. */
void policy_print_rules(const struct policy *policy, enum policy_layer layer);
/* Every key that a file may set. */
void policy_print_keys(void);
must_check json_t *policy_keys_to_json(void);

/* Prints the value to stdout as ASCII, and releases it. */
void print_json_new(json_t *value);
