/* A Pod's part in the start of a run: it probes the decoy, and connects to the other Pod. */
#pragma once

#include "pod/line.h"

/* Listens on POD_PORT, at every address of the Pod. */
must_check int meeting_listen(struct error *err);

/* Does what the supervisor asks on the standard streams, until POD_GO, whose body it sets. Returns
 * the connection between the two Pods; the gateway's is the one that listens for it. */
must_check int meeting_hold(struct line *line, bool is_gateway, struct cursor *go,
                            struct error *err);
/* Tells the other end of the error, unless that is NULL, and waits for it to hang up: what a
 * container has printed may be lost when it ends. Returns the status to exit with. */
int meeting_close(struct line *line, const struct error *err);
