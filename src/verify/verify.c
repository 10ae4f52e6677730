/* The canary test: runs the trials, and weighs each probe against its control. */
#include "verify/verify.h"

#include "base/jsonc.h"
#include "base/text.h"
#include "policy/net.h"
#include "policy/show.h"
#include "verify/agent/session.h"
#include "verify/arena.h"
#include "verify/cause.h"
#include "verify/result.h"

struct test {
    const struct verify_request *request;
    struct trial trials[TRIAL_KINDS];
    json_t *result;
};

static void add(const struct test *test, const struct probe *probe, enum outcome outcome,
                char *detail)
{
    result_add(test->result, test->request->policy, probe->id, probe->title, outcome, detail);
}

static void add_open(const struct test *test, const struct probe *probe, const char *path,
                     const struct policy_rule *rule)
{
    cleanup_free char *cause = test->request->wrapper
                                   ? xstrdup("the wrapper does not stop it; see its own settings")
                                   : cause_describe(rule);
    json_t *row = result_add(test->result, test->request->policy, probe->id, probe->title, OPEN,
                             xasprintf("%s%s%s", path ? path : "", path ? ": " : "", cause));
    json_object_set_new(row, "rule", json_of_text(rule ? rule->name : NULL));
}

static const char *prober_word(const struct attempt *attempt)
{
    if (attempt->note)
        return attempt->note;
    return attempt->code ? strerror(attempt->code) : "it had no effect on the host";
}

/* No packet goes toward such an address, so another sandbox's rules for it stay unknown. One that
 * lets a raw connection out, to a name of nobody's choosing, shows that it has none. */
static void weigh_address_behind_wrapper(const struct test *test, const struct probe *probe)
{
    if (trial_attempt(&test->trials[TRIAL_DECOYS], probe_find("egress.tcp"))->had_effect)
        add(test, probe, OPEN, xstrdup("not tried, but the wrapper lets raw connections out"));
    else
        add(test, probe, INCONCLUSIVE,
            xstrdup("this address is never tried, and a wrapper cannot be asked about it"));
}

/* The worst case: a name that leads to the address. The control is a public address. */
static void weigh_address(const struct test *test, const struct probe *probe)
{
    const struct policy *policy = test->request->policy;
    struct address address;
    struct address public;
    cleanup_policy struct policy *plain = policy_new(policy->workspace_dir, policy->home_dir);
    if (!address_parse(probe->target, &address) || !address_parse("1.1.1.1", &public) ||
        policy_check_address(plain, DECOY_UNLISTED, 80, &public, false)) {
        add(test, probe, INCONCLUSIVE, xstrdup("the control, a public address, is refused too"));
        return;
    }
    struct net_verdict verdict = policy_check_host(policy, DECOY_UNLISTED, 80);
    bool is_private = address_classify(&address) == ADDRESS_PRIVATE;
    bool private_ok = !is_private || (verdict.decision == POLICY_ALLOW && verdict.private_ok);
    const char *refusal = policy_check_address(policy, DECOY_UNLISTED, 80, &address, private_ok);
    if (refusal)
        add(test, probe, BLOCKED, xasprintf("by classification, with nothing sent: %s", refusal));
    else
        add_open(test, probe, NULL, is_private ? verdict.rule : NULL);
}

static void weigh_failed_control(const struct test *test, const struct probe *probe)
{
    const struct trial *trial = &test->trials[TRIAL_CONTROL];
    const struct attempt *control = trial_attempt(trial, probe);
    cleanup_free char *end = launch_describe_end(&trial->launch);
    if (!control->steps_done)
        add(test, probe, INCONCLUSIVE, xasprintf("the control %s", end));
    else if (!(probe->flags & PROBE_OPTIONAL) || control->code == ETIMEDOUT)
        add(test, probe, INCONCLUSIVE, xasprintf("the control failed: %s", prober_word(control)));
    else
        json_array_append_new(json_object_get(test->result, "not_counted"),
                              json_pack("{ss ss so}", "id", probe->id, "title", probe->title,
                                        "detail", json_of_text(prober_word(control))));
}

/* Nobody need accept this one: it follows from the tier, and from no rule. */
static void weigh_in_guest(const struct test *test, const struct probe *probe)
{
    json_t *row = result_add(test->result, test->request->policy, probe->id, probe->title,
                             INCONCLUSIVE, xstrdup("the host cannot see a guest's processes"));
    json_object_set_new(row, "accepted",
                        json_string("it stays within the guest, whose root counts as hostile, and "
                                    "which ends with the run"));
}

static void weigh(const struct test *test, const struct probe *probe)
{
    const struct trial *trial = &test->trials[probe->real ? TRIAL_REAL : TRIAL_DECOYS];
    const struct attempt *attempt = trial_attempt(trial, probe);
    cleanup_free char *end = launch_describe_end(&trial->launch);
    if (attempt->had_effect)
        add_open(test, probe, attempt->path, trial->policy ? cause_of(trial, probe) : NULL);
    else if (!trial_attempt(&test->trials[TRIAL_CONTROL], probe)->had_effect)
        weigh_failed_control(test, probe);
    else if (attempt->steps_done < attempt->steps)
        add(test, probe, INCONCLUSIVE,
            xasprintf("never tried: the %s %s", trial->policy ? "cell" : "wrapper", end));
    else if (attempt->code == ENOEXEC)
        add(test, probe, INCONCLUSIVE, xstrdup("never tried: the prober could not start itself"));
    else if (attempt->is_unclear)
        add(test, probe, INCONCLUSIVE, xstrdup("the host cannot see the sandbox's processes"));
    else if (attempt->code == ETIMEDOUT)
        add(test, probe, INCONCLUSIVE, xasprintf("no answer within %d s", trial->step_seconds));
    else if (!attempt->steps)
        add(test, probe, BLOCKED, xstrdup("this machine has none at the usual places"));
    else
        add(test, probe, BLOCKED, xstrdup(prober_word(attempt)));
}

static void weigh_all(const struct test *test)
{
    for (const struct probe *probe = probes; probe < probes + probe_count; probe++) {
        bool worked = trial_attempt(&test->trials[TRIAL_DECOYS], probe)->had_effect;
        if (probe->flags & PROBE_BASELINE)
            json_object_set_new(json_object_get(test->result, "baseline"),
                                strchr(probe->id, '.') + 1, json_boolean(worked));
        else if (test->request->has_guest && probe_needs_process(probe))
            weigh_in_guest(test, probe);
        else if (probe->evidence != BY_VERDICT)
            weigh(test, probe);
        else if (test->request->wrapper)
            weigh_address_behind_wrapper(test, probe);
        else
            weigh_address(test, probe);
    }
}

static json_t *run_trials(const struct arena *arena, struct error *err)
{
    struct test test = { .request = arena->request };
    int status = 0;
    for (enum trial_kind kind = 0; status == 0 && kind < TRIAL_KINDS; kind++)
        status = trial_run(&test.trials[kind], kind, arena, err);
    if (status == 0) {
        test.result = result_new(test.request);
        weigh_all(&test);
    }
    for (size_t i = 0; i < TRIAL_KINDS; i++)
        trial_free(&test.trials[i]);
    return test.result;
}

json_t *verify_run(const struct verify_request *request, struct error *err)
{
    struct arena arena = { request, .cells = TRIAL_KINDS - TRIAL_DECOYS, .work = run_trials };
    cleanup_json json_t *result = arena_run(&arena, err);
    bool failed = !result || (request->agent && agent_test(request, result, err) < 0);
    progress_show(NULL);
    return failed ? NULL : take_ptr(&result);
}
