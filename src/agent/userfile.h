/* Reads the user's own files, minding that some may lie where a cell could write: a dotfiles
 * repository that was once a workspace, say. */
#pragma once

#include "base/places.h"

#include <jansson.h>

/* Resolves the symlinks in an absolute path. Fails with EPERM at one that a cell could have made.
 * Open the result with fs_open, which follows none. */
must_check char *userfile_resolve(const struct places *places, const char *path);

struct userfile {
    json_t *root; /* empty if the file is missing */
    bool exists;
    bool tainted; /* a cell could have written it, so it must grant nothing */
};

#define cleanup_userfile cleanup(userfile_free)

must_check int userfile_read(struct userfile *file, const struct places *places, const char *path,
                             struct error *err);
void userfile_free(struct userfile *file);
