/* Makes a run's objects in the cluster, waits for its Pods, and deletes them. */
#include "run/kubernetes_state.h"

#include "base/clock.h"
#include "base/jsonc.h"
#include "base/signals.h"
#include "base/text.h"
#include "record/event.h"
#include "tier/kube_review.h"

#include <poll.h>
#include <sys/signalfd.h>

enum { FIRST_POLL_MS = 200, LAST_POLL_MS = 2000, JOB_PATIENCE_MS = 120000 };

static sigset_t ending_signals(void)
{
    static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (!(signals_ignored() & signal_bit(numbers[i])))
            sigaddset(&set, numbers[i]);
    return set;
}

int kubernetes_pause(const struct run_kubernetes *state, int milliseconds, struct error *err)
{
    struct pollfd wait = { .fd = state->signal_fd, .events = POLLIN };
    return poll(&wait, 1, milliseconds) > 0 ? error_set(err, 0, "the start was interrupted") : 0;
}

/* Takes the object. The server checks it; kubectl would first download every schema. */
static int create(const struct run_kubernetes *state, json_t *object, json_t **made,
                  struct error *err)
{
    static const char *const words[] = { "create", "--validate=false", "--filename=-", NULL };
    int result = kubectl_call(&state->kubectl, words, object, made, err);
    json_decref(object);
    return result;
}

static int check_policies(const struct run_kubernetes *state, const json_t *labels,
                          struct error *err)
{
    static const char *const words[] = { "get", "networkpolicies.v1.networking.k8s.io", NULL };
    cleanup_json json_t *list = NULL;
    if (kubectl_call(&state->kubectl, words, NULL, &list, err) < 0)
        return error_hint(err, "check kubernetes.context and kubernetes.namespace, and that you "
                               "have the Role in packaging/kubernetes-role.yaml");
    return kube_review_policies(list, labels, err);
}

/* As soon as it exists. Until the proof has passed, only riegel's own programs run in it. */
static int fence_agent(const struct run_kubernetes *state, const json_t *pod, struct error *err)
{
    /* Not the Job that the server returned, which admission may have changed too. */
    cleanup_json json_t *asked = kube_job(&state->spec);
    if (kube_review_agent(pod, asked, err) < 0 ||
        create(state, kube_agent_policy(&state->spec, pod), NULL, err) < 0)
        return -1;
    return check_policies(state, kube_get(pod, "metadata.labels"), err);
}

/* Returns as kube_review_start does. */
static int review_pod(struct run_kubernetes *state, const json_t *list, enum kube_role role,
                      int64_t waited_ms, struct error *err)
{
    json_t *pod = kube_find_pod(list, state->job, role);
    if (pod && role == KUBE_AGENT && !state->pods[role] && fence_agent(state, pod, err) < 0)
        return -1;
    int result = pod ? kube_review_start(pod, err) : error_set(err, 0, "it does not exist");
    if (pod) {
        /* The policy belongs to the first. */
        if (state->pods[role] &&
            !json_equal(kube_get(pod, "metadata.uid"), kube_get(state->pods[role], "metadata.uid")))
            result = error_set(err, 0, "it was replaced");
        json_decref(state->pods[role]);
        state->pods[role] = json_incref(pod);
    } else if (!state->pods[role] && waited_ms < JOB_PATIENCE_MS) {
        result = 0;
    }
    if (result > 0 || (result == 0 && waited_ms < POD_START_SECONDS * 1000))
        return result;
    if (!*err->hint)
        error_hint(err, "'kubectl get events --namespace %s' tells more", state->kubectl.namespace);
    return error_wrap(err, "the %s's Pod did not start", kube_role_name(role));
}

static int await_pods(struct run_kubernetes *state, struct error *err)
{
    cleanup_free char *selector = xasprintf("--selector=" KUBE_RUN_LABEL "=%s", state->spec.run_id);
    int64_t began_ms = clock_now_ms();
    for (int pause_ms = FIRST_POLL_MS;; pause_ms += pause_ms < LAST_POLL_MS ? pause_ms / 8 : 0) {
        cleanup_json json_t *list = NULL;
        if (kubectl_call(&state->kubectl, (const char *[]){ "get", "pods", selector, NULL }, NULL,
                         &list, err) < 0)
            return -1;
        int running = 0;
        for (enum kube_role role = 0; role < KUBE_ROLES; role++) {
            int result = review_pod(state, list, role, clock_now_ms() - began_ms, err);
            if (result < 0)
                return -1;
            running += result;
        }
        if (running == KUBE_ROLES)
            return 0;
        if (kubernetes_pause(state, pause_ms, err) < 0)
            return -1;
    }
}

static void note(struct run *run, const char *target, const char *detail)
{
    run_record(run, &(struct record_event){ RECORD_RUN, RECORD_NOTE, target, .detail = detail });
}

static void note_image(struct run *run, const char *target, const json_t *pod)
{
    note(run, target,
         kube_text(json_array_get(kube_get(pod, "status.containerStatuses"), 0), "imageID"));
}

int kubernetes_create(struct run *run, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    cleanup_json json_t *labels = kube_labels(state->spec.run_id, KUBE_AGENT);
    if (check_policies(state, labels, err) < 0)
        return -1;
    /* From here on there is something to delete. */
    const sigset_t set = ending_signals();
    state->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (state->signal_fd < 0 || sigprocmask(SIG_BLOCK, &set, NULL) < 0)
        return error_set(err, errno, "cannot watch for signals");
    if (create(state, kube_job(&state->spec), &state->job, err) < 0)
        return -1;
    cleanup_free char *where =
        xasprintf("Job %s in the namespace %s of %s", kube_text(state->job, "metadata.name"),
                  state->kubectl.namespace, state->kubectl.context);
    note(run, "kubernetes", where);
    if (run->on_terminal && !run->quiet)
        say("waiting for the %s", where);
    if (create(state, kube_list(kube_job_dependents(&state->spec, state->job)), NULL, err) < 0 ||
        await_pods(state, err) < 0)
        return -1;
    note_image(run, "image", state->pods[KUBE_AGENT]);
    note_image(run, "kubernetes.riegel_image", state->pods[KUBE_GATEWAY]);
    return 0;
}

void kubernetes_delete(struct run *run)
{
    struct run_kubernetes *state = run->tier_state;
    if (state->signal_fd < 0)
        return;
    /* The signals so far have been heeded. Another may cut this short. */
    for (struct signalfd_siginfo info; read(state->signal_fd, &info, sizeof info) > 0;)
        continue;
    close_fd(&state->signal_fd);
    const sigset_t set = ending_signals();
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    cleanup_json json_t *job = kube_job(&state->spec);
    const char *name = kube_text(job, "metadata.name");
    const char *const words[] = { "delete",       "jobs.v1.batch",
                                  name,           "--ignore-not-found",
                                  "--wait=false", NULL };
    struct error err;
    if (kubectl_call(&state->kubectl, words, NULL, NULL, &err) < 0 && state->job)
        say_as("warning", "the Job %s is left to end by itself: %s", name, err.message);
}
