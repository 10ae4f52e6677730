/* Describes the policy format to editors. */
#pragma once

#include "base/places.h"
#include "cli/command.h"

/* `riegel policy schema`: prints a JSON Schema that accepts every valid policy. */
int schema_print(const struct args *args, struct places *places, struct error *err);

struct policy_key;
/* Adds the values that the key takes, if they are a fixed set of names. */
void schema_list_values(const struct policy_key *key, struct strv *names);
