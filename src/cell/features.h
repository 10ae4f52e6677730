/* Tries each kernel feature that a cell needs, for real and one at a time. */
#pragma once

#include "base/error.h"

struct feature {
    const char *name;
    const char *needed_for; /* NULL if no cell runs without it */
    int (*attempt)(struct error *err);
};

/* Ends with a row whose name is NULL. */
extern const struct feature features[];

/* Tries the feature in a child process, which takes all that it changed with it. */
must_check int feature_try(const struct feature *feature, struct error *err);
