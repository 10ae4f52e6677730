/* The coding agents that riegel knows by name, and the policy that each of them needs. */
#pragma once

#include "base/error.h"
#include "base/places.h"
#include "base/strv.h"

#include <jansson.h>
#include <stdbool.h>

bool agent_is_name(const char *word);

/* Computes the agent's preset from the user's environment, the user's own settings for that agent
 * and `args`, the words after its name (may be NULL). Nothing that a cell could have written has a
 * say. With `defaults_only`, none of those adds a host. Returns a new reference, or NULL. */
must_check json_t *agent_preset(const char *name, const struct places *places,
                                const struct strv *args, bool defaults_only, struct error *err);

struct agent_login;
struct policy;

/* One launch of an agent. Zero it, and fill in the first group. */
struct agent_launch {
    const struct places *places;
    const struct policy *policy;
    const struct strv *command; /* the agent's name, and the user's words */
    int home_fd;
    /* What the cell has: a credential's placeholder or NULL; a variable or NULL; a host path. */
    const char *(*placeholder)(void *context, const char *credential);
    const char *(*variable)(void *context, const char *name);
    bool (*shows)(void *context, const char *path);
    /* Returns a new, lasting placeholder with the shape of the text. */
    char *(*disguise)(void *context, const char *shape);
    /* Makes a value a known secret; and returns a text of the same length without those. */
    void (*note_secret)(void *context, const char *name, const char *value);
    char *(*blank)(void *context, const char *text);
    void *context;

    /* What the cell needs. */
    struct strv args;          /* what follows the program's name */
    json_t *variables;         /* name -> value */
    json_t *files;             /* path -> the content of a read-only file */
    struct strv covered;       /* host paths to cover */
    json_t *binds;             /* path -> the host folder to show there, read-only */
    const char *spare_home;    /* a second place for the private home, or NULL */
    struct agent_login *login; /* or NULL */
};

/* Fills the private home, and the second group. */
must_check int agent_prepare(struct agent_launch *launch, struct error *err);
void agent_launch_free(struct agent_launch *launch);
