/* Brings a request into the one form that is judged and sent, or says why it has none. No I/O. */
#pragma once

#include "gateway/side.h"

/* Sets the head's path, query and authority, and the exchange's host, port and tls. Returns NULL,
 * or a static refusal. */
const struct refusal *request_normalise(struct exchange *x, const struct arrival *arrival);

/* Removes the fields that are judged only in a head. */
void request_clean_trailers(struct headers *trailers);

enum { REQUEST_MAX_METHOD = 32 };

/* Calls `allows` for each method that a header or the query asks the origin to use in place of the
 * real one. Returns whether all were allowed. */
bool request_check_overrides(const struct request_head *head,
                             bool (*allows)(const char *method, void *context), void *context);
