/* Loads one of riegel's libraries into every program of a cell that uses glibc. */
#pragma once

#include "cell/plan.h"

/* At most one for each cell. The host's own preloaded libraries are kept unless it has an image. */
must_check int preload_add(struct cell_plan *plan, const char *name, bool has_image,
                           struct error *err);
