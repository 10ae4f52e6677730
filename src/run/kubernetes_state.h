/* What the files of the kubernetes tier share. */
#pragma once

#include "pod/line.h"
#include "run/tier.h"
#include "tier/kube_manifest.h"
#include "tier/kubectl.h"

#define KUBE_LINES (KUBE_GATEWAY + 1) /* the roles that riegel talks to */

struct run_kubernetes {
    struct kubectl kubectl;
    struct kube_spec spec;
    struct strv folders; /* the spec's, as are its files */

    int signal_fd; /* from when there may be a Job: the signals that would have ended riegel */
    json_t *job;
    json_t *pods[KUBE_ROLES];

    struct kubectl_exec execs[KUBE_LINES];
    int near_fds[KUBE_LINES], far_fds[KUBE_LINES]; /* the far ends are kubectl's */
    pid_t bridge_pid;
    int leash_fd;
};

/* kubernetes_plan.c */
/* Fills in the spec, but for the run's id and its files, from the request alone. */
must_check int kubernetes_specify(struct run *run, struct error *err);
/* Adds the plan's files to the spec, and makes the relay and the courier the cell's command. */
must_check int kubernetes_plan(struct run *run, struct error *err);

/* kubernetes_objects.c */
/* Makes the run's objects, and waits for its Pods to run. */
must_check int kubernetes_create(struct run *run, struct error *err);
void kubernetes_delete(struct run *run);
/* Waits. Fails if the user has tried to end riegel since the Job was made. */
must_check int kubernetes_pause(const struct run_kubernetes *state, int milliseconds,
                                struct error *err);

/* kubernetes_proof.c: opens the lines, connects the two Pods, and proves that the agent's can
 * reach no other. Afterwards the gateway's Pod waits for the bridge, and the agent's for the
 * courier. */
must_check int kubernetes_prove(struct run *run, struct error *err);
