/* Shows a cell the toolchains on PATH, and no more of the folders around them than they need. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

void toolchains_show(struct cell_plan *plan, const struct places *places);
