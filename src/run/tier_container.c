/* The container tier: a native cell within a container. run/image.c starts that, for any tier. */
#include "run/tier.h"

#include "tier/engine.h"

static int begin(struct run *run, struct error *err)
{
    if (run->policy->image)
        return 0;
    error_set(err, 0, "the container tier needs an image");
    return error_hint(err, "name one with --image REF");
}

static char *check(const struct places *places, struct error *err)
{
    cleanup_free char *entry = places_own_file("riegel-entry", err);
    cleanup_free char *inside = entry ? places_own_file("riegel-static", err) : NULL;
    return inside ? engine_check(places, err) : NULL;
}

const struct tier container_tier = {
    .image = TIER_NEEDS_IMAGE,
    .check = check,
    .part = { .begin = begin },
};
