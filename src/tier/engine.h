/* Drives podman or docker, through their command lines. */
#pragma once

#include "base/places.h"

#include <sys/types.h>

enum {
    ENGINE_TIMEOUT_MS = 300 * 1000, /* for one answer; some storage drivers copy the whole image */
    ENGINE_REFERENCE_MAX = 512,
    ENGINE_DIGEST_SIZE = sizeof "sha256:" + 64,
};

struct engine_image {
    const char *engine; /* "podman" or "docker" */
    char *engine_path;
    char id[ENGINE_DIGEST_SIZE];       /* the digest of its configuration, and so of its layers */
    char manifest[ENGINE_DIGEST_SIZE]; /* the digest that a registry knows it by, or "" */
    struct strv env;                   /* hostile */
};

/* Whether this can be an image's name, and so is harmless as an argument and on a screen. */
bool engine_is_reference(const char *text);

/* Asks podman, then docker. Never pulls. Zero *image first. */
must_check int engine_find_image(struct engine_image *image, const struct places *places,
                                 const char *reference, struct error *err);
/* Reads what `image inspect` prints. */
must_check bool engine_parse_image(struct engine_image *image, struct cursor text);
void engine_image_free(struct engine_image *image);

/* A running command of the engine. It outlives the caller, since an engine that is killed halfway
 * leaves its container behind. */
struct engine_job {
    const char *engine;
    int pid_fd, output_fd, errors_fd;
};

/* Starts a container whose only process is the host's program at `entry_path`, with the path of
 * the host's socket as its argument. `token` is a random word. Close *job also after a failure. */
must_check int engine_start(struct engine_job *job, const struct places *places,
                            const struct engine_image *image, const char *token,
                            const char *entry_path, const char *socket_path, struct error *err);
/* Waits for fd to be readable. Fails, in the engine's words, if the job ends first. */
must_check int engine_await(const struct engine_job *job, int fd, struct error *err);
void engine_job_close(struct engine_job *job);

/* Every command of an engine is preceded by this: its settings can name programs to run. */
must_check int engine_check_settings(const char *engine, const struct places *places,
                                     struct error *err);

/* The name and version of the first engine that answers, or NULL. */
must_check char *engine_check(const struct places *places, struct error *err);
