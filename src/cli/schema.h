/* Describes the policy format to editors. */
#pragma once

#include "base/places.h"
#include "cli/command.h"

/* `riegel policy schema`: prints a JSON Schema that accepts every valid policy. */
int schema_print(const struct args *args, const struct places *places, struct error *err);
