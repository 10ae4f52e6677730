/* Keeps a repository's private home, which parallel runs share. */
#pragma once

#include "base/places.h"

struct private_home {
    int fd;       /* O_PATH; all below it is hostile */
    int state_fd; /* the folder above, which no cell sees; its lock is shared among the runs */
};

/* Makes the home if need be. Close it even after a failure. */
must_check int private_home_open(struct private_home *home, const struct places *places,
                                 struct error *err);
void private_home_close(struct private_home *home);

/* A file that is mounted in the home needs an empty one beneath it, which a later run would
 * mistake for the real thing. The next run that has the home to itself removes those noted. */
void private_home_note_mount_point(const struct private_home *home, const char *path);

/* Deletes the home, unless a run has it open. */
must_check int private_home_reset(const struct places *places, struct error *err);
