/* The part of a run that starts the cell in a container, if the policy names an image. */
#pragma once

#include "run/run.h"

/* Its `prepare` sets run->image, so it comes before every part that plans mounts. */
extern const struct run_part image_part;
