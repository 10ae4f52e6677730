/* Plans how a cell's /etc differs from the host's. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

/* The cell's own users, groups and resolver. Needs the plan's environment. */
void etc_add_files(struct cell_plan *plan, const struct places *places);
