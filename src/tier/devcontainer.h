/* Reads which image a project's devcontainer.json names, and nothing else of it. The file is
 * hostile: its mounts, arguments, commands and features are never looked at. */
#pragma once

#include "base/error.h"

enum { DEVCONTAINER_MAX_BYTES = 1 << 20 };

/* At most one of `image` and `recipe` is set. All are printable. */
struct devcontainer {
    char *file;             /* NULL if the project has none */
    char *image;            /* a well-formed name */
    char *recipe, *context; /* for an image that must be built: real paths in the workspace */
};

#define cleanup_devcontainer cleanup(devcontainer_free)

/* Zero *found first. */
must_check int devcontainer_read(struct devcontainer *found, const char *workspace,
                                 struct error *err);
void devcontainer_free(struct devcontainer *found);
