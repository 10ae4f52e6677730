/* The kubernetes tier. */
#include "run/tier.h"

static int begin(struct run *run, struct error *err)
{
    (void)run;
    return error_set(err, 0, "the kubernetes tier is not built yet");
}

const struct tier kubernetes_tier = { .image = TIER_NEEDS_IMAGE, .part = { .begin = begin } };
