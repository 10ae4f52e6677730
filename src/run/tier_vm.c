/* The vm tier. */
#include "run/tier.h"

static int begin(struct run *run, struct error *err)
{
    (void)run;
    return error_set(err, 0, "the vm tier is not built yet");
}

const struct tier vm_tier = { .image = TIER_NO_IMAGE, .part = { .begin = begin } };
