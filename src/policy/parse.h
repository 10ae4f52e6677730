/* A policy from one text, for tests and fuzz targets. */
#pragma once

#include "policy/policy.h"

/* Reads the text as the user's layer, for the workspace /home/user/app. Presets are not expanded.
 */
must_check struct policy *policy_parse(const char *text, struct error *err);
