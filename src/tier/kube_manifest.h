/* The Kubernetes objects of one run. Pure. */
#pragma once

#include "base/strv.h"

#include <jansson.h>

#define KUBE_RUN_LABEL "riegel/run"
#define KUBE_ROLE_LABEL "riegel/role"
#define KUBE_CONTAINER "main"

enum { KUBE_USER = 1000 }; /* and group, in every Pod */

enum kube_role { KUBE_AGENT, KUBE_GATEWAY, KUBE_DECOY, KUBE_ROLES };

const char *kube_role_name(enum kube_role role);

/* All is borrowed, and every text is UTF-8. */
struct kube_spec {
    const char *run_id;
    const char *image, *own_image;
    const char *runtime_class; /* or NULL */
    uint64_t deadline_seconds;
    uint64_t memory_bytes, millicpus; /* or 0 */
    const struct strv *folders;       /* what the command can write; each starts empty */
    json_t *files;                    /* read-only: path -> content in base64 */
};

/* Each returns a new reference. An owner is an object as the cluster has it. */

json_t *kube_labels(const char *run_id, enum kube_role role);
json_t *kube_job(const struct kube_spec *spec);
/* An array: the settings, and the gateway's and the decoy's policies and Pods. */
json_t *kube_job_dependents(const struct kube_spec *spec, const json_t *job);
/* It belongs to the Pod, so that it is never removed while a process of the run is alive. */
json_t *kube_agent_policy(const struct kube_spec *spec, const json_t *pod);
/* Takes the array. */
json_t *kube_list(json_t *items);
