/* What encloses the command. Every tier has the native cell, with its gateway and its rules for the
 * workspace. A tier adds a container around that cell, a guest within it, or both. */
#pragma once

#include "policy/policy.h"
#include "run/run.h"

enum tier_image { TIER_NO_IMAGE, TIER_MAY_HAVE_IMAGE, TIER_NEEDS_IMAGE };

enum { TIER_WIND_UP_SECONDS = 300 };

struct tier {
    enum tier_image image;
    bool has_guest;   /* see run/guest.h */
    bool has_gate;    /* the guest runs the command gate */
    bool stages;      /* it has no live mode, and uses staged in its place */
    bool fixed_files; /* what is mounted in the cell mid-run does not reach the command */
    /* Keys that it cannot enforce, apart from those that no guest can. Ends with NULL; or NULL. */
    const char *const *lacks;

    /* For `riegel doctor`. Returns a few words on the engine that was found, or NULL with err
     * naming what to install. */
    char *(*check)(const struct places *places, struct error *err);
    /* For --dry-run, or NULL: prints what a run would make. Only the request is known. */
    int (*print)(struct run *run, struct error *err);
    /* Or NULL. Fails if the command would not see what is mounted there mid-run. */
    int (*check_mount)(const struct run *run, const char *target, struct error *err);
    /* Or NULL. Starts the gateway elsewhere, once the cell stands, and connects it to these ends of
     * its channels, which it borrows. The cell itself then has no network. */
    int (*start_gateway)(struct run *run, int supervisor_fd, int inspection_fd, struct error *err);
    /* Or NULL. Where run_end would kill the cell, this ends the command and its network; the cell
     * then has TIER_WIND_UP_SECONDS to fetch the changes. */
    void (*wind_up)(struct run *run);
    /* `begin` comes before every other part's and `prepare` after, when the plan is whole; `ready`
     * comes last and `finish` first. Its state is run->tier_state. */
    struct run_part part;
};

extern const struct tier container_tier, gvisor_tier, vm_tier, kubernetes_tier;

const struct tier *tier_of(enum policy_tier name);

/* Refuses, by name, what the run's tier cannot enforce, and settles the workspace's mode. */
must_check int run_tier_admit(struct run *run, struct error *err);
/* Fails, naming the tier, if `key` is one that it lacks, or files.read where files are fixed. For
 * grants in a run that is going on. */
must_check int run_tier_check_grant(const struct run *run, const char *key, struct error *err);
/* Fails if the rule allows a host that the tier cannot reach. */
must_check int run_tier_check_host(const struct run *run, const struct policy_rule *rule,
                                   struct error *err);
