/* Builds a cell's environment from an allow list. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

struct policy;

void environment_build(struct cell_plan *plan, const struct places *places,
                       const struct policy *policy);
