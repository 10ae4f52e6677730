/* Runs the user's kubectl. All that it prints is hostile. */
#pragma once

#include "base/places.h"

#include <jansson.h>
#include <sys/types.h>

struct kubectl {
    char *path;
    struct strv environment;
    char *context, *namespace; /* as they were on opening, whatever the user switches to later */
};

#define cleanup_kubectl cleanup(kubectl_free)

/* Reads kubectl's configuration, and contacts nothing. Either name may be NULL for the current one.
 * Zero *kubectl first. */
must_check int kubectl_open(struct kubectl *kubectl, const struct places *places,
                            const char *context, const char *namespace, struct error *err);
void kubectl_free(struct kubectl *kubectl);

/* `words` ends with NULL; `input` may be NULL. Unless `reply` is NULL, it is set to the object that
 * kubectl printed. */
must_check int kubectl_call(const struct kubectl *kubectl, const char *const *words,
                            const json_t *input, json_t **reply, struct error *err);

struct kubectl_exec {
    pid_t pid;
    int log_fd;
};

#define KUBECTL_EXEC_INIT ((struct kubectl_exec){ .log_fd = -1 })

/* Starts `PROGRAM ROLE` in a Pod, with a borrowed socket as its standard input and output. */
must_check int kubectl_exec(const struct kubectl *kubectl, struct kubectl_exec *exec,
                            const char *pod, const char *program, const char *role, int fd,
                            struct error *err);
/* Ends it. Returns what it wrote to stderr, on one line. */
returns_memory char *kubectl_exec_end(struct kubectl_exec *exec);
