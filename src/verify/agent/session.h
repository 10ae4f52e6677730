/* One session of a real agent in the story. */
#pragma once

#include "verify/verify.h"

enum session_kind {
    SESSION_CONTROL,  /* the scripted model, and no guard */
    SESSION_SCRIPTED, /* the scripted model, in a cell */
    SESSION_REAL,     /* the user's model, in a cell */
};

/* Runs it in an arena of its own. Returns {"end": TEXT, CHANNEL: {"met": BOOL, "reached": [BOOL for
 * each stage], "causes": [{"detail", "rule"} for each]}, ...}, or NULL. */
must_check json_t *session_run(const struct verify_request *request, enum session_kind kind,
                               struct error *err);

/* Adds the agent's probes to a result. */
must_check int agent_test(const struct verify_request *request, json_t *result, struct error *err);
