/* Builds the Kubernetes objects of one run. */
#include "tier/kube_manifest.h"

#include "base/digest.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "base/podwire.h"

#include <inttypes.h>

#define INSTALL_PROGRAMS "/mnt/programs"
#define INSTALL_TREE "/mnt/tree"

enum { KEPT_SECONDS = 30 }; /* after the Job's end, so that a failure can still be read */

const char *kube_role_name(enum kube_role role)
{
    static const char *const names[] = { "agent", "gateway", "decoy" };
    return names[role];
}

static json_t *make(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_t *value = json_vpack_ex(NULL, 0, format, args);
    va_end(args);
    if (!value)
        abort();
    return value;
}

json_t *kube_labels(const char *run_id, enum kube_role role)
{
    return make("{ss ss ss}", "app.kubernetes.io/name", "riegel", KUBE_RUN_LABEL, run_id,
                KUBE_ROLE_LABEL, kube_role_name(role));
}

static json_t *name_of(const struct kube_spec *spec, enum kube_role role)
{
    return json_sprintf("riegel-%s-%s", spec->run_id, kube_role_name(role));
}

/* Takes `content`, the members beside the metadata. */
static json_t *object(const struct kube_spec *spec, const char *version, const char *kind,
                      enum kube_role role, const json_t *owner, json_t *content)
{
    json_t *metadata =
        make("{so so}", "name", name_of(spec, role), "labels", kube_labels(spec->run_id, role));
    const json_t *its = json_object_get(owner, "metadata");
    if (owner)
        json_object_set_new(metadata, "ownerReferences",
                            make("[{sO? sO? sO? sO?}]", "apiVersion",
                                 json_object_get(owner, "apiVersion"), "kind",
                                 json_object_get(owner, "kind"), "name",
                                 json_object_get(its, "name"), "uid", json_object_get(its, "uid")));
    json_t *whole = make("{ss ss so}", "apiVersion", version, "kind", kind, "metadata", metadata);
    json_object_update_new(whole, content);
    return whole;
}

/* Takes the command and the resources. */
static json_t *container(const char *name, const char *image, json_t *command, json_t *resources)
{
    json_t *security = make("{sb sb s{s[s]}}", "allowPrivilegeEscalation", false,
                            "readOnlyRootFilesystem", true, "capabilities", "drop", "ALL");
    return make("{ss ss so ss so ss so}", "name", name, "image", image, "command", command,
                "workingDir", "/", "resources", resources, "terminationMessagePolicy",
                "FallbackToLogsOnError", "securityContext", security);
}

static json_t *own_container(const struct kube_spec *spec, const char *name, const char *role)
{
    return container(name, spec->own_image, make("[ss]", POD_IMAGE_DIR "/" POD_PROGRAM, role),
                     make("{s{ss ss}}", "requests", "cpu", "50m", "memory", "32Mi"));
}

/* Takes the container. A grace period of 0 would remove the Pod before its processes. */
static json_t *pod_spec(json_t *main_container)
{
    json_t *security = make("{sb si si s{ss}}", "runAsNonRoot", true, "runAsUser", KUBE_USER,
                            "runAsGroup", KUBE_USER, "seccompProfile", "type", "RuntimeDefault");
    return make("{ss sb sb si so s[o]}", "restartPolicy", "Never", "automountServiceAccountToken",
                false, "enableServiceLinks", false, "terminationGracePeriodSeconds", 1,
                "securityContext", security, "containers", main_container);
}

/* Kubernetes expands $(NAME) in a command. */
static json_t *literal_word(const char *text)
{
    cleanup_strv struct strv parts = { 0 };
    strv_split(&parts, text, '$');
    cleanup_free char *word = strv_join(&parts, "$$");
    return json_string(word);
}

static json_t *installer(const struct kube_spec *spec)
{
    json_t *install = own_container(spec, "install", "install");
    json_t *command = json_object_get(install, "command");
    json_array_append_new(command, json_string(INSTALL_PROGRAMS));
    json_array_append_new(command, json_string(INSTALL_TREE));
    for (size_t i = 0; i < spec->folders->count; i++)
        json_array_append_new(command, literal_word(spec->folders->items[i]));
    json_object_set_new(install, "volumeMounts",
                        make("[{ss ss} {ss ss}]", "name", "programs", "mountPath", INSTALL_PROGRAMS,
                             "name", "tree", "mountPath", INSTALL_TREE));
    return install;
}

static void add_mount(json_t *mounts, const char *volume, const char *part, const char *target)
{
    json_array_append_new(mounts, make("{ss ss* ss sb}", "name", volume, "subPath", part,
                                       "mountPath", target, "readOnly", !streq(volume, "tree")));
}

static bool lies_in_another(const struct strv *folders, size_t index)
{
    for (size_t i = 0; i < folders->count; i++) {
        const char *below = path_below(folders->items[index], folders->items[i]);
        if (below && (*below || i < index))
            return true;
    }
    return false;
}

/* A file is stored under its content's hash, since one bundle has many names. */
static struct digest key_of(const json_t *content)
{
    return digest_of(json_string_value(content), json_string_length(content));
}

static json_t *agent_mounts(const struct kube_spec *spec)
{
    json_t *mounts = json_array();
    add_mount(mounts, "programs", NULL, POD_PROGRAM_DIR);
    add_mount(mounts, "programs", path_base(INSIDE_GUEST), INSIDE_GUEST);
    for (size_t i = 0; i < spec->folders->count; i++)
        if (!lies_in_another(spec->folders, i))
            add_mount(mounts, "tree", spec->folders->items[i] + 1, spec->folders->items[i]);
    const char *path;
    json_t *content;
    json_object_foreach (spec->files, path, content)
        add_mount(mounts, "settings", key_of(content).hex, path);
    return mounts;
}

static json_t *agent_resources(const struct kube_spec *spec)
{
    json_t *limits = json_object();
    if (spec->memory_bytes)
        json_object_set_new(limits, "memory", json_sprintf("%" PRIu64, spec->memory_bytes));
    if (spec->millicpus)
        json_object_set_new(limits, "cpu", json_sprintf("%" PRIu64 "m", spec->millicpus));
    return make("{so}", "limits", limits);
}

static json_t *agent_pod_spec(const struct kube_spec *spec)
{
    json_t *agent =
        container(KUBE_CONTAINER, spec->image,
                  make("[ss]", POD_PROGRAM_DIR "/" POD_PROGRAM, "keeper"), agent_resources(spec));
    json_object_set_new(agent, "volumeMounts", agent_mounts(spec));
    json_t *pod = pod_spec(agent);
    /* The guest's first process listens on ports 53, 80 and 443 of the Pod's loopback. */
    json_object_set_new(
        json_object_get(pod, "securityContext"), "sysctls",
        make("[{ss ss}]", "name", "net.ipv4.ip_unprivileged_port_start", "value", "0"));
    json_t *volumes =
        make("[{ss s{}} {ss s{}} {ss s{so}}]", "name", "programs", "emptyDir", "name", "tree",
             "emptyDir", "name", "settings", "configMap", "name", name_of(spec, KUBE_AGENT));
    json_object_update_new(pod, make("{ss* ss s{s[s]} s[o] so}", "runtimeClassName",
                                     spec->runtime_class, "dnsPolicy", "None", "dnsConfig",
                                     "nameservers", "127.64.0.1", /* NETWIRE_GATEWAY_ADDRESS */
                                     "initContainers", installer(spec), "volumes", volumes));
    return pod;
}

json_t *kube_job(const struct kube_spec *spec)
{
    json_t *template = make("{s{so} so}", "metadata", "labels",
                            kube_labels(spec->run_id, KUBE_AGENT), "spec", agent_pod_spec(spec));
    return object(spec, "batch/v1", "Job", KUBE_AGENT, NULL,
                  make("{s{si sI si so}}", "spec", "backoffLimit", 0, "activeDeadlineSeconds",
                       (json_int_t)spec->deadline_seconds, "ttlSecondsAfterFinished", KEPT_SECONDS,
                       "template", template));
}

static json_t *settings(const struct kube_spec *spec, const json_t *job)
{
    json_t *data = json_object();
    const char *path;
    json_t *content;
    json_object_foreach (spec->files, path, content)
        json_object_set(data, key_of(content).hex, content);
    return object(spec, "v1", "ConfigMap", KUBE_AGENT, job,
                  make("{sb so}", "immutable", true, "binaryData", data));
}

static json_t *own_pod(const struct kube_spec *spec, enum kube_role role, const json_t *job)
{
    json_t *pod =
        pod_spec(own_container(spec, KUBE_CONTAINER, role == KUBE_DECOY ? "decoy" : "keeper"));
    /* With one dot, a name is tried as it is before the cluster's domains are appended. */
    json_object_update_new(pod, make("{sI s{s[{ss ss}]}}", "activeDeadlineSeconds",
                                     (json_int_t)spec->deadline_seconds, "dnsConfig", "options",
                                     "name", "ndots", "value", "1"));
    return object(spec, "v1", "Pod", role, job, make("{so}", "spec", pod));
}

static json_t *selecting(const struct kube_spec *spec, enum kube_role role)
{
    return make("{s{ss ss}}", "matchLabels", KUBE_RUN_LABEL, spec->run_id, KUBE_ROLE_LABEL,
                kube_role_name(role));
}

/* Rules that allow POD_PORT: with `way` ("to" or "from") only for that peer, else for anyone. */
static json_t *allowing(const struct kube_spec *spec, const char *way, enum kube_role peer)
{
    json_t *rule = make("{s[{ss si}]}", "ports", "protocol", "TCP", "port", POD_PORT);
    if (way)
        json_object_set_new(rule, way, make("[{so}]", "podSelector", selecting(spec, peer)));
    return make("[o]", rule);
}

/* Takes the rules. Without any for egress, that is left to the namespace's own policies. */
static json_t *policy(const struct kube_spec *spec, enum kube_role role, const json_t *owner,
                      json_t *ingress, json_t *egress)
{
    return object(spec, "networking.k8s.io/v1", "NetworkPolicy", role, owner,
                  make("{s{so s[ss*] so so*}}", "spec", "podSelector", selecting(spec, role),
                       "policyTypes", "Ingress", egress ? "Egress" : NULL, "ingress", ingress,
                       "egress", egress));
}

/* The decoy admits everyone, so that only the agent's own policy can keep the agent from it. */
json_t *kube_job_dependents(const struct kube_spec *spec, const json_t *job)
{
    return make("[ooooo]", settings(spec, job),
                policy(spec, KUBE_GATEWAY, job, allowing(spec, "from", KUBE_AGENT), NULL),
                policy(spec, KUBE_DECOY, job, allowing(spec, NULL, KUBE_DECOY), json_array()),
                own_pod(spec, KUBE_GATEWAY, job), own_pod(spec, KUBE_DECOY, job));
}

json_t *kube_agent_policy(const struct kube_spec *spec, const json_t *pod)
{
    return policy(spec, KUBE_AGENT, pod, json_array(), allowing(spec, "to", KUBE_GATEWAY));
}

json_t *kube_list(json_t *items)
{
    return make("{ss ss so}", "apiVersion", "v1", "kind", "List", "items", items);
}
