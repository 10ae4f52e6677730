/* Loads one of riegel's libraries into every program of a cell that uses glibc. */
#pragma once

#include "cell/plan.h"

/* At most one for each cell. */
must_check int preload_add(struct cell_plan *plan, const char *name, struct error *err);
