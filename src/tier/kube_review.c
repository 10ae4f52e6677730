/* Judges what a cluster says of its objects. */
#include "tier/kube_review.h"

#include "base/text.h"

json_t *kube_get(const json_t *object, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(object, path, length);
    return path[length] ? kube_get(member, path + length + 1) : member;
}

const char *kube_text(const json_t *object, const char *path)
{
    return json_string_value(kube_get(object, path)) ?: "";
}

json_t *kube_find_pod(const json_t *list, const json_t *job, enum kube_role role)
{
    size_t i;
    json_t *pod;
    json_array_foreach (kube_get(list, "items"), i, pod) {
        const json_t *owner = json_array_get(kube_get(pod, "metadata.ownerReferences"), 0);
        if (json_equal(kube_get(owner, "uid"), kube_get(job, "metadata.uid")) &&
            streq(kube_text(pod, "metadata.labels." KUBE_ROLE_LABEL), kube_role_name(role)))
            return pod;
    }
    return NULL;
}

static int describe(const json_t *state, struct error *err)
{
    const char *message = kube_text(state, "message");
    return error_set(err, 0, "%.100s%s%.600s", kube_text(state, "reason"), *message ? ": " : "",
                     message);
}

static int review_containers(const json_t *statuses, struct error *err)
{
    static const char *const hopeless[] = { "ImagePullBackOff", "InvalidImageName",
                                            "ErrImageNeverPull", "CreateContainerConfigError" };
    size_t i;
    json_t *status;
    json_array_foreach (statuses, i, status) {
        const json_t *waiting = kube_get(status, "state.waiting");
        if (json_integer_value(kube_get(status, "state.terminated.exitCode")))
            return describe(kube_get(status, "state.terminated"), err);
        if (waiting)
            describe(waiting, err);
        for (size_t j = 0; j < ARRAY_SIZE(hopeless); j++)
            if (streq(kube_text(waiting, "reason"), hopeless[j]))
                return error_hint(err, "check that the cluster's nodes can pull '%.600s'",
                                  kube_text(status, "image"));
    }
    return 0;
}

int kube_review_start(const json_t *pod, struct error *err)
{
    const char *phase = kube_text(pod, "status.phase");
    error_format(err, 0, "it is pending");
    size_t i;
    json_t *condition;
    json_array_foreach (kube_get(pod, "status.conditions"), i, condition)
        if (streq(kube_text(condition, "reason"), "Unschedulable"))
            describe(condition, err);
    if (review_containers(kube_get(pod, "status.initContainerStatuses"), err) < 0 ||
        review_containers(kube_get(pod, "status.containerStatuses"), err) < 0)
        return -1;
    if (streq(phase, "Failed") || streq(phase, "Succeeded"))
        return *kube_text(pod, "status.reason") ? describe(kube_get(pod, "status"), err)
                                                : error_set(err, 0, "it has ended");
    return streq(phase, "Running") && json_array_size(kube_get(pod, "status.podIPs"));
}

int kube_review_agent(const json_t *pod, const json_t *job, struct error *err)
{
    static const char *const lists[] = { "containers", "initContainers", "ephemeralContainers",
                                         "volumes" };
    static const char *const values[] = { "hostNetwork", "hostPID", "hostIPC",
                                          "automountServiceAccountToken" };
    const json_t *got = kube_get(pod, "spec");
    const json_t *asked = kube_get(job, "spec.template.spec");
    const char *changed = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        if (json_array_size(kube_get(got, lists[i])) != json_array_size(kube_get(asked, lists[i])))
            changed = lists[i];
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        if (json_is_true(kube_get(got, values[i])))
            changed = values[i];
    if (kube_get(asked, "runtimeClassName") &&
        !json_equal(kube_get(got, "runtimeClassName"), kube_get(asked, "runtimeClassName")))
        changed = "runtimeClassName";
    if (!changed)
        return 0;
    error_set(err, 0, "the cluster has changed '%s' in the agent's Pod", changed);
    return error_hint(err, "use a namespace in which no sidecar or token is injected");
}

/* What is not understood counts as a match. */
static bool meets(const json_t *expression, const json_t *labels)
{
    const char *test = kube_text(expression, "operator");
    const json_t *value = json_object_get(labels, kube_text(expression, "key"));
    bool listed = false;
    size_t i;
    json_t *candidate;
    json_array_foreach (kube_get(expression, "values"), i, candidate)
        listed |= json_equal(candidate, value) != 0;
    if (streq(test, "In") || streq(test, "NotIn"))
        return listed == streq(test, "In");
    return streq(test, "Exists") ? value != NULL : !streq(test, "DoesNotExist") || !value;
}

static bool selects(const json_t *selector, const json_t *labels)
{
    const char *key;
    size_t i;
    json_t *wanted;
    json_object_foreach (kube_get(selector, "matchLabels"), key, wanted)
        if (!json_equal(wanted, json_object_get(labels, key)))
            return false;
    json_array_foreach (kube_get(selector, "matchExpressions"), i, wanted)
        if (!meets(wanted, labels))
            return false;
    return true;
}

int kube_review_policies(const json_t *list, const json_t *labels, struct error *err)
{
    if (!json_is_array(kube_get(list, "items")))
        return error_set(err, 0, "the list of NetworkPolicies is malformed");
    size_t i;
    json_t *policy;
    json_array_foreach (kube_get(list, "items"), i, policy) {
        if (json_equal(kube_get(policy, "metadata.labels." KUBE_RUN_LABEL),
                       kube_get(labels, KUBE_RUN_LABEL)) ||
            !selects(kube_get(policy, "spec.podSelector"), labels) ||
            (!json_array_size(kube_get(policy, "spec.egress")) &&
             !json_array_size(kube_get(policy, "spec.ingress"))))
            continue;
        error_set(err, 0, "the NetworkPolicy '%.300s' would open a way past the gateway",
                  kube_text(policy, "metadata.name"));
        return error_hint(err, "use another namespace, or have that policy leave out the Pods "
                               "with the label " KUBE_ROLE_LABEL "=agent");
    }
    return 0;
}
