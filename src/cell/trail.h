/* Follows a host path through its symlinks, so that a cell can be given the same spelling. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

struct trail {
    char *real;
    struct strv links, texts; /* each symlink on the way, and what it says */
};

#define cleanup_trail cleanup(trail_free)
void trail_free(struct trail *trail);

/* Follows an absolute path. Fails with errno set if it leads nowhere. Zero *trail first. */
must_check int trail_follow(struct trail *trail, const char *path);
/* The first link on the way that a cell could have made, or NULL. */
const char *trail_tainted_link(const struct trail *trail, const struct places *places);
/* Plans those links that the cell would not see anyway. */
void trail_plan_links(const struct trail *trail, struct cell_plan *plan);

/* Whether the plan shows the host's own file at this real path. */
bool trail_is_shown(const struct cell_plan *plan, const char *path);
