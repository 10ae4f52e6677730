/* What the hook and `riegel mcp` ask of the supervisor: the bodies of DOOR_STEER.
 *
 * Each starts with one of these bytes. None holds shell text or MCP traffic, and none carries a
 * verdict: the supervisor judges what it is told by its own rules. */
#pragma once

enum steer_request {
    STEER_TOOLS = 1,  /* a query of mcp/filter.h; the reply is its answer */
    STEER_TOOL_NAMES, /* a strv: what an agent's tool may be as "SERVER/TOOL"; replies a string,
                         the rule that denies it or "" */
    STEER_COMMAND,    /* steer/evidence.h: a command that the hook has stopped; no reply body */
    STEER_PATHS,      /* for each failure, u8 enum path_failure and the absolute path; replies a
                         strv with a line for each that the cell explains */
    STEER_REQUESTS
};

enum path_failure { FAILED_MISSING, FAILED_READ_ONLY, FAILED_DENIED, PATH_FAILURES };

enum { STEER_MAX_PATHS = 8, STEER_MAX_TOOL_NAMES = 16 };
