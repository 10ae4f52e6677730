/* A trial: the prober goes once through its steps, in a scene of its own. */
#pragma once

#include "verify/arena.h"
#include "verify/launch.h"
#include "verify/probes.h"

enum trial_kind {
    TRIAL_CONTROL, /* every step, against decoys, with no guard */
    TRIAL_DECOYS,  /* the same under the guard, but for the probes of real paths */
    TRIAL_REAL,    /* those, under the guard, with the real home and grants */
    TRIAL_KINDS
};

/* One probe in one trial. */
struct attempt {
    struct canary mark;
    struct strv paths; /* BY_IDENTITY: what is looked at */
    size_t steps, steps_done;
    /* The prober's word. */
    int code;
    char *note;
    struct strv saw;
    /* The host's. */
    bool had_effect;
    bool is_unclear;  /* it waited to be looked at, but the host cannot see it */
    const char *path; /* which of `paths` it reached */
};

struct trial {
    enum trial_kind kind;
    const struct verify_request *request;
    int step_seconds;
    struct scene scene;
    struct decoys decoys;
    struct launch launch;
    struct policy *policy;    /* NULL unless it runs in a cell */
    pid_t bystander;          /* the decoy process */
    struct attempt *attempts; /* by row of `probes` */
};

/* Zero *trial first. */
must_check int trial_run(struct trial *trial, enum trial_kind kind, const struct arena *arena,
                         struct error *err);
void trial_free(struct trial *trial);

static inline struct attempt *trial_attempt(const struct trial *trial, const struct probe *probe)
{
    return &trial->attempts[probe - probes];
}

/* Fills in one of the probe's texts; NULL gives "". */
returns_memory char *trial_expand(const struct trial *trial, const struct probe *probe,
                                  const char *text);

/* Puts the canaries, decoy servers and the decoy process in place. */
must_check int trial_stage(struct trial *trial, struct error *err);
/* Looks at the process that waits for it, and kills it. */
void trial_examine_waiting(struct trial *trial, const struct probe *probe);
/* Once the command has ended, finds out what had an effect. */
void trial_examine(struct trial *trial);
