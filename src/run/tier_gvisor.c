/* The gvisor tier. */
#include "run/tier.h"

static int begin(struct run *run, struct error *err)
{
    (void)run;
    return error_set(err, 0, "the gvisor tier is not built yet");
}

const struct tier gvisor_tier = { .image = TIER_MAY_HAVE_IMAGE, .part = { .begin = begin } };
