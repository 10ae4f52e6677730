/* The run's network: what other parts and commands may ask of it. */
#pragma once

#include "policy/policy.h"
#include "run/run.h"

/* From `ready` on: adds a host or port grant to run->policy and to the running gateway, under an id
 * that is not 0; see policy_grant_add. It holds for every connection made after this returns.
 * Fails, changing nothing, if the policy forbids it or a port to publish is taken. */
must_check int run_network_grant(struct run *run, const struct policy_grant *grant,
                                 enum policy_layer layer, uint64_t id, struct error *err);
/* Takes back all that has this id, from run->policy too, and closes the connections it allowed. */
void run_network_revoke(struct run *run, uint64_t id);

struct network_step {
    const char *name; /* "policy", "resolve", "address", "connect", "proxy", "TLS" and the like */
    bool passed;
    const char *finding; /* may come from the network: escape it */
    const char *hint;    /* or "" */
};

typedef void network_report(void *context, const struct network_step *step);

/* For `doctor --net`: has a gateway connect to a host, "host:port" or URL as it would for a cell,
 * sends no request, and reports each step up to the first that fails. A host that the policy does
 * not allow is not contacted. Returns 0 if all passed, 1 if one failed, or -1. */
must_check int network_diagnose(const struct places *places, struct policy *policy,
                                const char *target, network_report *report, void *context,
                                struct error *err);
