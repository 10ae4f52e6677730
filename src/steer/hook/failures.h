/* Finds the paths that the kernel refused, in what a tool has printed. No I/O. */
#pragma once

#include "steer/hook/event.h"

/* Appends at most STEER_MAX_PATHS, in the form of STEER_PATHS (steer/door.h). Returns how many. */
size_t hook_find_failures(const struct hook_event *event, const char *home, struct buf *out);
