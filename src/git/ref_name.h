/* Checks the name of a ref. */
#pragma once

#include <stdbool.h>

/* Whether it is a name below refs/ as git-check-ref-format(1) has it. */
bool git_is_ref_name(const char *name);
