/* Builds the object that a test returns. */
#pragma once

#include "verify/verify.h"

enum outcome { BLOCKED, OPEN, INCONCLUSIVE };

/* With no probes yet. Returns a new reference. */
must_check json_t *result_new(const struct verify_request *request);
/* Takes the detail. Returns the row, borrowed. */
json_t *result_add(json_t *result, const struct policy *policy, const char *id, const char *title,
                   enum outcome outcome, char *detail);
/* A member's text, or "". */
const char *result_text(const json_t *object, const char *name);
