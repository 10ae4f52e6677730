/* What the filter and the judge say to each other.
 *
 * A query is the string `server`, then for each tool the strings `name`, `digest` and `excerpt`.
 * The last two are empty for a call; for a listed tool they stand for its definition.
 * An answer is one string for each tool: why it is refused, or "" if it may pass. */
#pragma once

#include "mcp/filter.h"

enum {
    MCP_QUERY_TOOLS = 64,
    MCP_MAX_EXCERPT = 1024, /* with its NUL, like the next */
    MCP_MAX_REFUSAL = 400,
};

_Static_assert(MCP_QUERY_TOOLS *(4 + MCP_MAX_REFUSAL) <= MCP_MAX_QUERY, "an answer must fit");
