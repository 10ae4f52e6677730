/* What the steering part offers to the other parts of a run. */
#pragma once

#include "mcp/judge.h"
#include "run/run.h"

/* Answers a query that the gateway's filter made (mcp/filter.h) about an HTTP server: applies the
 * tool rules and the pins, asks where they say so, and records each decision. The query is hostile,
 * and is copied. Calls back exactly once, perhaps before returning, with the bytes for
 * mcp_take_answer. Returns -1, and never calls back, for a malformed query. */
must_check int run_tools_judge(struct run *run, struct cursor query, mcp_answered *callback,
                               void *context, struct error *err);

/* Whether the policy has command rules. From this part's `prepare` on. */
bool run_steer_needs_gate(const struct run *run);
