/* Starts a cell's first process within a container, through that container's entry point. */
#pragma once

#include "base/places.h"
#include "cell/launch.h"

enum { CONTAINER_TOKEN_SIZE = 25 };

struct container {
    char token[CONTAINER_TOKEN_SIZE]; /* random, so no image can know it */
    char *entry_path, *socket_path;   /* on the host; the engine mounts both */
    int listener_fd;
    int lifeline_fd; /* closing it ends the container */
    int user_fd;     /* its user namespace; -1 if the cell's can be made from where the caller is */
};

/* In this order. Close it also after a failure. */
must_check int container_listen(struct container *container, const struct places *places,
                                struct error *err);
/* Call once listener_fd is readable. */
must_check int container_accept(struct container *container, struct error *err);
/* Fills *cell, whose process is not the caller's child, and returns the image's files: a read-only
 * mount that is attached nowhere. */
must_check int container_launch(struct container *container, struct cell *cell, struct error *err);
void container_close(struct container *container);
