/* A container's first process, which lasts as long as the `kubectl exec` that does the work.
 *
 * The work is not the container's own command, since a node keeps what that prints in a log. */
#pragma once

#include "base/error.h"

/* Ties the container's life to the caller's. Fails unless the keeper is process 1, so the caller
 * may take every other process for the run's. */
must_check int keeper_attach(struct error *err);
