/* Reads JSON as agents and their tools write it, which is not always as jansson wants it. */
#pragma once

#include "base/jsonc.h"

/* Accepts \u0000 in values, half a surrogate pair (as U+FFFD) and integers of any size (all numbers
 * are then reals). Refuses repeated keys. Returns NULL with *problem set. */
must_check json_t *mcp_load_json(const void *data, size_t length, json_error_t *problem);
