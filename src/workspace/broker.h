/* The write broker: performs the cell's changes to a live workspace, by name. */
#pragma once

#include "trap/service.h"

/* Does nothing in a run whose workspace is not live. */
must_check int broker_start(const struct service_start *start, struct error *err);
