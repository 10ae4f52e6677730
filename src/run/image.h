/* The part of a run that starts the cell in a container, if the policy names an image. */
#pragma once

#include "run/run.h"

/* Its `prepare` sets run->image, so it comes before every part that plans mounts. */
extern const struct run_part image_part;

/* For a run that cannot reach the engine itself: returns what to put in its run->container. The
 * run needs no descriptor but *lifeline_fd, which is borrowed. It must take place in or below the
 * user namespace *user_fd, unless that is -1; the caller closes that. */
must_check struct run_container *run_image_start_ahead(const struct places *places,
                                                       const char *reference, int *user_fd,
                                                       int *lifeline_fd, struct error *err);
void run_image_free(struct run_container *state);
