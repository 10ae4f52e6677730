/* The kubernetes tier: the command runs in a Job's Pod, and the gateway in a Pod beside it. The
 * supervisor, the record and a staged cell stay here. See base/podwire.h for what lies between. */
#include "run/kubernetes_state.h"

#include "base/jsonc.h"
#include "base/spawn.h"
#include "base/text.h"
#include "pod/bridge.h"
#include "policy/net.h"
#include "run/network.h"

#include <signal.h>
#include <sys/wait.h>

static const char *const lacks[] = {
    "files.read",       "files.write", "network.forward", "network.publish", "git.sign",
    "limits.processes", NULL,
};

static int admit(const struct policy *policy, struct error *err)
{
    if (policy->workspace.mode != MODE_STAGED) {
        error_set(err, 0, "the kubernetes tier cannot enforce workspace.mode %s",
                  policy_mode_name(policy->workspace.mode));
        return error_hint(err, "a Pod works on a copy: use --mode staged");
    }
    POLICY_FOREACH (rule, &policy->network.allow) {
        const char *host = rule->net->host;
        if (streq(host, "localhost") || ends_with(host, ".localhost") || streq(host, "127.0.0.1")) {
            error_set(err, 0, "the kubernetes tier cannot enforce %s", rule->name);
            return error_hint(err, "remove it: a Pod cannot reach this machine");
        }
    }
    if (!policy->image) {
        error_set(err, 0, "the kubernetes tier needs an image");
        return error_hint(err, "add --image REF, with an image that holds the command");
    }
    if (!policy->kubernetes.riegel_image) {
        error_set(err, 0, "the kubernetes tier needs riegel's own image");
        return error_hint(err, "build packaging/Containerfile, push it where the cluster can pull "
                               "it, and run: riegel policy add kubernetes.riegel_image REF");
    }
    return 0;
}

static int open_state(struct run *run, struct error *err)
{
    struct run_kubernetes *state = run->tier_state = xmalloc(sizeof *state);
    *state = (struct run_kubernetes){ .execs = { KUBECTL_EXEC_INIT, KUBECTL_EXEC_INIT },
                                      .near_fds = { -1, -1 },
                                      .far_fds = { -1, -1 },
                                      .signal_fd = -1,
                                      .leash_fd = -1 };
    return admit(run->policy, err) < 0 ? -1 : kubernetes_specify(run, err);
}

static int begin(struct run *run, struct error *err)
{
    if (open_state(run, err) < 0)
        return -1;
    struct run_kubernetes *state = run->tier_state;
    return kubectl_open(&state->kubectl, &run->places, run->policy->kubernetes.context,
                        run->policy->kubernetes.namespace, err);
}

static int start_gateway(struct run *run, int supervisor_fd, int inspection_fd, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    cleanup_free char *program = places_own_file(POD_PROGRAM, err);
    int leash[2];
    if (!program || kubernetes_create(run, err) < 0 || kubernetes_prove(run, err) < 0 ||
        channel_pair(leash, err) < 0)
        return -1;
    state->leash_fd = leash[0];
    cleanup_fd int far_leash_fd = leash[1];
    cleanup_fd int line_fd = take_fd(&state->near_fds[KUBE_GATEWAY]);
    const int fds[] = { -1,
                        -1,
                        -1,
                        [BRIDGE_FD_LINE] = line_fd,
                        [BRIDGE_FD_LANES + LANE_SUPERVISOR] = supervisor_fd,
                        [BRIDGE_FD_LANES + LANE_INSPECTION] = inspection_fd,
                        [BRIDGE_FD_LANES + LANE_LEASH] = far_leash_fd };
    const struct spawn spawn = { .path = program,
                                 .argv = (const char *const[]){ POD_PROGRAM, "bridge", NULL },
                                 .fds = fds,
                                 .fd_count = ARRAY_SIZE(fds),
                                 .own_session = true };
    state->bridge_pid = spawn_start(&spawn, err);
    return state->bridge_pid < 0 ? -1 : 0;
}

/* The gateway's Pod hangs up on the agent's, whose first process then kills the command. */
static void wind_up(struct run *run)
{
    close_fd(&((struct run_kubernetes *)run->tier_state)->leash_fd);
}

static void finish(struct run *run)
{
    struct run_kubernetes *state = run->tier_state;
    if (!state)
        return;
    network_part.finish(run); /* the gateway's last counts come over the bridge */
    if (state->bridge_pid > 0 && kill(state->bridge_pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(state->bridge_pid, NULL, 0));
    for (enum kube_role role = 0; role < KUBE_LINES; role++) {
        cleanup_free char *log = kubectl_exec_end(&state->execs[role]);
        if (*log && run->exit_status == RUN_EXIT_REFUSED)
            say_as("hint", "of the %s's Pod, kubectl said: %s", kube_role_name(role), log);
        close_fd(&state->near_fds[role]);
        close_fd(&state->far_fds[role]);
    }
    kubernetes_delete(run);
    for (size_t i = 0; i < KUBE_ROLES; i++)
        json_decref(state->pods[i]);
    json_decref(state->job);
    json_decref(state->spec.files);
    strv_free(&state->folders);
    kubectl_free(&state->kubectl);
    close_fd(&state->leash_fd);
    free(take_ptr(&run->tier_state));
}

/* An owner as the cluster would return it. Takes the name. */
static json_t *stand_in(const char *version, const char *kind, json_t *name)
{
    return json_pack("{ss ss s{so ss}}", "apiVersion", version, "kind", kind, "metadata", "name",
                     name, "uid", "00000000-0000-0000-0000-000000000000");
}

static void print_objects(struct kube_spec *spec)
{
    spec->run_id = "0000000000";
    json_t *job = kube_job(spec);
    json_t *name = json_object_get(json_object_get(job, "metadata"), "name");
    cleanup_json json_t *made_job = stand_in("batch/v1", "Job", json_incref(name));
    cleanup_json json_t *made_pod =
        stand_in("v1", "Pod", json_sprintf("%s-00000", json_string_value(name)));
    json_t *items = kube_job_dependents(spec, made_job);
    json_array_insert_new(items, 0, job);
    json_array_append_new(items, kube_agent_policy(spec, made_pod));
    cleanup_json json_t *list = kube_list(items);
    json_dumpf(list, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

static int print(struct run *run, struct error *err)
{
    int result = open_state(run, err);
    if (result == 0)
        print_objects(&((struct run_kubernetes *)run->tier_state)->spec);
    finish(run);
    return result;
}

static char *check(const struct places *places, struct error *err)
{
    cleanup_kubectl struct kubectl kubectl = { 0 };
    if (kubectl_open(&kubectl, places, NULL, NULL, err) < 0)
        return NULL;
    return xasprintf("kubectl, with the context %s (not contacted)", kubectl.context);
}

const struct tier kubernetes_tier = {
    .image = TIER_NEEDS_IMAGE,
    .has_guest = true,
    .stages = true,
    .fixed_files = true,
    .lacks = lacks,
    .check = check,
    .print = print,
    .start_gateway = start_gateway,
    .wind_up = wind_up,
    .part = { .begin = begin, .prepare = kubernetes_plan, .finish = finish },
};
