/* Judges what a cluster says of its objects. Pure; all of it may be missing or malformed. */
#pragma once

#include "base/error.h"
#include "tier/kube_manifest.h"

/* The value at a path such as "metadata.name", or NULL; and as a text, or "". Both borrow. */
json_t *kube_get(const json_t *object, const char *path);
const char *kube_text(const json_t *object, const char *path);

/* The Pod of this role that the Job owns, in a list; or NULL. Borrows. */
json_t *kube_find_pod(const json_t *list, const json_t *job, enum kube_role role);

/* Returns 1 if the Pod runs, 0 if it may yet (and err says what it waits for), or -1. */
must_check int kube_review_start(const json_t *pod, struct error *err);
/* Fails if the cluster has added to the agent's Pod, or has taken a guard from it. */
must_check int kube_review_agent(const json_t *pod, const json_t *job, struct error *err);
/* Policies add up. Fails if one in the list, other than the run's own, opens a way to or from a
 * Pod with these labels. */
must_check int kube_review_policies(const json_t *list, const json_t *labels, struct error *err);
