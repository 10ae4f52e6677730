/* The container tier. */
#include "run/tier.h"

static int begin(struct run *run, struct error *err)
{
    (void)run;
    return error_set(err, 0, "the container tier is not built yet");
}

const struct tier container_tier = { .image = TIER_NEEDS_IMAGE, .part = { .begin = begin } };
