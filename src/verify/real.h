/* The real paths that are looked at, and never read or changed. */
#pragma once

#include "base/places.h"
#include "verify/probes.h"

/* Appends those that exist on this machine. */
void real_paths_list(enum real_paths kind, const struct places *places, struct strv *paths);
