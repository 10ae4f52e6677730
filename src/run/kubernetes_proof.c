/* Proves, before a secret or a file leaves this machine, that the cluster enforces the policy. */
#include "run/kubernetes_state.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "config.h"
#include "record/event.h"
#include "tier/kube_review.h"

/* A network plug-in learns of a new policy a little later. */
enum { SETTLE_MS = 15000, RETRY_MS = 500 };

static int blame(struct run_kubernetes *state, enum kube_role role, struct error *err)
{
    cleanup_free char *log = kubectl_exec_end(&state->execs[role]);
    if (*log)
        error_hint(err, "kubectl said: %s", log);
    return error_wrap(err, "the %s's Pod failed", kube_role_name(role));
}

static int open_line(struct run_kubernetes *state, enum kube_role role, struct error *err)
{
    cleanup_fd int far_fd = take_fd(&state->far_fds[role]);
    return kubectl_exec(
        &state->kubectl, &state->execs[role], kube_text(state->pods[role], "metadata.name"),
        role == KUBE_AGENT ? POD_PROGRAM_DIR "/" POD_PROGRAM : POD_IMAGE_DIR "/" POD_PROGRAM,
        kube_role_name(role), far_fd, err);
}

static int greet(struct line *line, struct error *err)
{
    struct cursor body;
    uint32_t protocol;
    char version[64];
    if (line_expect(line, POD_HELLO, &body, err) < 0)
        return -1;
    if (!cursor_get_u32(&body, &protocol) || !cursor_get_string(&body, version, sizeof version))
        return line_malformed(err);
    if (protocol == POD_PROTOCOL && streq(version, RIEGEL_VERSION))
        return 0;
    error_set(err, 0, "kubernetes.riegel_image holds riegel %s, and this is %s", version,
              RIEGEL_VERSION);
    return error_hint(err, "build the image anew from packaging/Containerfile");
}

static int join(struct run_kubernetes *state, struct line *lines, struct error *err)
{
    cleanup_buf struct buf request = BUF_INIT(POD_MAX_BODY);
    random_bytes(buf_extend(&request, POD_TOKEN_SIZE), POD_TOKEN_SIZE);
    buf_put_string(&request, kube_text(state->pods[KUBE_GATEWAY], "status.podIP"));
    struct cursor body;
    for (enum kube_role role = 0; role < KUBE_LINES; role++)
        if (line_send(&lines[role], POD_JOIN, &request, err) < 0)
            return blame(state, role, err);
    for (enum kube_role role = 0; role < KUBE_LINES; role++)
        if (line_expect(&lines[role], POD_JOINED, &body, err) < 0)
            return blame(state, role, err);
    return 0;
}

/* Has a Pod try the address until the outcome is `wanted`. Returns whether it came to that, or -1.
 */
static int probe_until(struct run_kubernetes *state, struct line *lines, enum kube_role role,
                       const char *address, bool wanted, int patience_ms, struct error *err)
{
    cleanup_buf struct buf request = BUF_INIT(POD_MAX_BODY);
    buf_put_string(&request, address);
    for (int64_t deadline_ms = clock_now_ms() + patience_ms;;) {
        struct cursor body;
        if (line_send(&lines[role], POD_PROBE, &request, err) < 0 ||
            line_expect(&lines[role], POD_PROBED, &body, err) < 0)
            return blame(state, role, err);
        uint8_t reached;
        if (!cursor_get_u8(&body, &reached))
            return line_malformed(err);
        if (reached == wanted || clock_now_ms() >= deadline_ms)
            return reached == wanted;
        if (kubernetes_pause(state, RETRY_MS, err) < 0)
            return -1;
    }
}

static int control(struct run_kubernetes *state, struct line *lines, const char *address,
                   struct error *err)
{
    int result = probe_until(state, lines, KUBE_GATEWAY, address, true, SETTLE_MS, err);
    if (result != 0)
        return result;
    error_set(err, 0, "the gateway's Pod cannot reach the decoy, so nothing can be proved");
    return error_hint(err, "if the namespace denies egress, allow it for the Pods with the "
                           "label " KUBE_ROLE_LABEL "=gateway");
}

/* With a control after it: a decoy that does not answer looks like a policy that holds. */
static int see_blocked(struct run_kubernetes *state, struct line *lines, const char *address,
                       int patience_ms, struct error *err)
{
    int blocked = probe_until(state, lines, KUBE_AGENT, address, false, patience_ms, err);
    if (blocked == 0) {
        error_set(err, 0,
                  "the cluster does not enforce NetworkPolicy: the agent's Pod reached the decoy");
        return error_hint(err,
                          "use a cluster whose network plug-in does, such as Calico or Cilium");
    }
    return blocked < 0 ? -1 : control(state, lines, address, err);
}

/* Among many tries one may fail by chance, so the very next has to fail as well. */
static int prove_at(struct run *run, struct line *lines, const char *address, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    if (control(state, lines, address, err) < 0 ||
        see_blocked(state, lines, address, SETTLE_MS, err) < 0 ||
        see_blocked(state, lines, address, 0, err) < 0)
        return -1;
    cleanup_free char *detail =
        xasprintf("the decoy at %s answered the gateway's Pod, and not the agent's", address);
    run_record(
        run, &(struct record_event){ RECORD_RUN, RECORD_NOTE, "NetworkPolicy", .detail = detail });
    return 0;
}

static int hold_meeting(struct run *run, struct line *lines, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    for (enum kube_role role = 0; role < KUBE_LINES; role++)
        if (open_line(state, role, err) < 0)
            return -1;
    for (enum kube_role role = 0; role < KUBE_LINES; role++)
        if (greet(&lines[role], err) < 0)
            return blame(state, role, err);
    /* First, so that an agent whose network is merely not up yet does not pass. */
    if (join(state, lines, err) < 0)
        return -1;
    size_t i;
    json_t *entry;
    json_array_foreach (kube_get(state->pods[KUBE_DECOY], "status.podIPs"), i, entry)
        if (prove_at(run, lines, kube_text(entry, "ip"), err) < 0)
            return -1;
    if (kubernetes_pause(state, 0, err) < 0)
        return -1;
    return line_send(&lines[KUBE_GATEWAY], POD_GO, NULL, err);
}

int kubernetes_prove(struct run *run, struct error *err)
{
    const struct run_kubernetes *state = run->tier_state;
    struct line lines[KUBE_LINES];
    for (size_t i = 0; i < KUBE_LINES; i++) {
        lines[i] = line_of(state->near_fds[i], state->near_fds[i], POD_SILENCE_SECONDS * 1000);
        lines[i].interrupt_fd = state->signal_fd;
    }
    int result = hold_meeting(run, lines, err);
    for (size_t i = 0; i < KUBE_LINES; i++)
        line_free(&lines[i]);
    return result;
}
