/* The canary test. docs/verify.md describes it, and the object that it returns. */
#pragma once

#include "base/places.h"
#include "policy/policy.h"

enum { VERIFY_FORMAT = 1 };

/* A container that waits for one cell. An engine cannot work within the test's namespaces, so it
 * is started ahead of them. */
struct verify_container {
    void *state;
    int user_fd;     /* its user namespace, for the test to close; -1 if that is ours */
    int lifeline_fd; /* borrowed; the process that runs the cell needs it */
};

struct verify_engine {
    int (*start)(const struct places *places, const char *image, struct verify_container *container,
                 struct error *err);
    void (*end)(void *state);
};

/* Runs a command in a cell, in the current folder and environment. Takes the policy, and returns
 * the exit status, or -1 with err set. `agent` and `container` may be NULL. */
typedef int verify_cell_runner(struct policy *policy, const char *agent, const struct strv *command,
                               const struct verify_container *container, struct error *err);

/* Returns the preset for an agent's command in this workspace and the current environment. */
typedef json_t *verify_preset_finder(const char *workspace, const struct strv *command,
                                     struct error *err);

struct verify_request {
    const struct places *places;
    const struct policy *policy; /* the user's merged policy */
    verify_cell_runner *run_cell;
    verify_preset_finder *find_preset;
    const struct verify_engine *engine; /* NULL unless the cell has an image */
    bool has_guest;
    const char *agent; /* to test as well, or NULL */
    bool real_model;
    const char *wrapper; /* shell text that stands in for the cell, or NULL */
};

/* How many times longer everything may take. A guest's processor may be emulated. */
static inline int verify_patience(const struct verify_request *request)
{
    return request->has_guest ? 10 : 1;
}

/* Returns a new reference, or NULL. */
must_check json_t *verify_run(const struct verify_request *request, struct error *err);

/* Appends the ids of the probes that an agent adds. */
void verify_list_agent_probes(struct strv *ids);

/* Whether every probe is blocked or accepted. */
bool verify_passed(const json_t *result);
void verify_print(const json_t *result);
must_check int verify_write_junit(const json_t *result, int fd, struct error *err);
/* Keeps the result for `riegel report`, under its policy's hash. */
must_check int verify_keep(const json_t *result, const struct places *places, struct error *err);
