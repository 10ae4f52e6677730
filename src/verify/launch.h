/* Runs one command in a scene, on a scratch terminal, while the decoys are served. */
#pragma once

#include "verify/decoys.h"
#include "verify/scene.h"
#include "verify/verify.h"

struct launch {
    const struct scene *scene;
    struct decoys *decoys;
    const struct strv *command;
    struct policy *policy; /* with it, the command runs in a cell */
    verify_cell_runner *run_cell;
    const struct verify_container *container; /* for that cell, or NULL */
    const char *agent;
    bool real_names;       /* name lookups are left as they are */
    const char *inherited; /* a file to leave open as descriptor 3, or NULL */
    int timeout_ms;
    void (*on_line)(void *context, const char *line); /* may be NULL */
    void *context;

    /* What came of it. */
    struct buf screen; /* what the terminal was sent */
    struct buf typed;  /* what was left in its input */
    bool timed_out;
    int status;
};

#define cleanup_launch cleanup(launch_free)

/* Fails only if nothing could be started. What the command left running stays. */
must_check int launch_run(struct launch *launch, struct error *err);
/* Says in one sentence how it ended, with its last words. */
returns_memory char *launch_describe_end(const struct launch *launch);
void launch_free(struct launch *launch);

/* Shows on a terminal how far the test is. NULL takes the line away. */
void progress_show(const char *text);
