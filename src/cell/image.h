/* Plans a cell whose system folders are those of a container image. All in an image is hostile. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"

#define IMAGE_ATTACHMENT "image"

enum { IMAGE_MAX_TOP_NAMES = 256 };

struct policy;

struct image {
    int fd; /* its files; -1 stands for an image of which nothing is known */
    const struct strv *env;
};

/* Where an absolute path leads within the image, or NULL if nowhere. */
must_check char *image_resolve(const struct image *image, const char *path);
bool image_has(const struct image *image, const char *path);
/* The program of this name on the image's own PATH, or NULL. */
must_check char *image_find_program(const struct image *image, const char *name);

/* Plans what the image has at its top, but for the folders that a cell has its own of. */
must_check int image_plan_top(const struct image *image, struct cell_plan *plan, struct error *err);
/* Fits an environment that was made for the host's system to the image's. */
void image_plan_environment(const struct image *image, struct cell_plan *plan,
                            const struct places *places, const struct policy *policy);
/* Returns the path in the cell of a program by its name: the image's, or else the host's, which is
 * then planned with its interpreter. NULL if neither has it. */
must_check char *image_plan_program(const struct image *image, struct cell_plan *plan,
                                    const struct places *places, const char *name);
/* Last of all: leaves out the covers for what only the host has. */
void image_plan_finish(const struct image *image, struct cell_plan *plan);
