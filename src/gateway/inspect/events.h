/* Splits and rewrites server-sent events. No I/O. */
#pragma once

#include "base/buf.h"

/* The length of the first event with the empty line that ends it, or 0 if it is incomplete.
 * *scanned saves the work of earlier calls on the same event; it starts as 0. */
size_t events_first_length(struct cursor stream, size_t *scanned);

/* Appends the event's data, as a client would put it together. */
void events_get_data(struct cursor event, struct buf *data);
/* Appends the event with other data, which must be one line; or with none, if that is empty. */
void events_put_with_data(struct cursor event, struct cursor data, struct buf *out);
