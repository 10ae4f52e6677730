/* Runs a stdio MCP server behind the filter, on this process's stdin and stdout. */
#pragma once

#include "mcp/filter.h"

/* Puts a query to the judge and waits for the answer. Two threads call it, perhaps at once. */
typedef int mcp_consult(void *context, const struct buf *query, struct buf *answer,
                        struct error *err);

/* Starts argv, looked up on PATH, and relays until it has closed its output and ended. Returns its
 * status as a shell would, or -1. A thread is left behind, so the caller must then exit, and keep
 * the context alive until it does. */
must_check int mcp_relay(const char *server, char *const *argv, mcp_consult *consult, void *context,
                         struct error *err);
