/* Sends standard output through the user's pager, if it is a terminal. */
#pragma once

#include "base/places.h"

#include <sys/types.h>

/* Returns the pager's process, or -1 if output goes on as before. */
pid_t pager_start(const struct places *places);
/* Waits until the user has left the pager. */
void pager_finish(pid_t pager);
