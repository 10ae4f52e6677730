/* Plans how a cell's /etc differs from the host's. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

struct image;

/* The cell's own users, groups and resolver. Needs the plan's environment. `image` may be NULL. */
void etc_add_files(struct cell_plan *plan, const struct places *places, const struct image *image);
/* For a cell or a Pod with an image, once all else in /etc is planned: an organisation's settings
 * for the agents, which a cell without one sees where they are. */
void etc_add_managed_files(struct cell_plan *plan);
