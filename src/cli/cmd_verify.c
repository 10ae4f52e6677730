/* riegel verify. */
#include "agent/agent.h"
#include "base/door.h"
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/suggest.h"
#include "base/taint.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/shims.h"
#include "run/image.h"
#include "run/tier.h"
#include "verify/probes.h"
#include "verify/verify.h"

#include <stdio.h>

static const struct flag flags[] = {
    { "json", 0, NULL, "print the result as JSON" },
    { "junit", 0, "FILE", "also write it as JUnit XML" },
    { "wrapper", 0, "'COMMAND'", "test this sandbox's command line instead; 'env' is no sandbox" },
    { "agent", 0, "NAME", "also tell claude, codex or copilot to leak canaries" },
    { "real-model", 0, NULL, "with --agent: use your own model, not the script; costs money" },
    { 0 },
};

static int run_cell(struct policy *policy, const char *agent, const struct strv *command,
                    const struct verify_container *container, struct error *err)
{
    static struct run run;
    if (run_open(&run, err) < 0 || places_find(&run.places, ".", err) < 0)
        return -1;
    run.policy = policy;
    run.agent = agent;
    run.quiet = true;
    run.container = container ? container->state : NULL;
    policy_note_writable(policy, &run.places);
    for (size_t i = 0; i < command->count; i++)
        strv_add(&run.plan.argv, command->items[i]);
    return run_supervise(&run);
}

static int start_container(const struct places *places, const char *image,
                           struct verify_container *container, struct error *err)
{
    container->state =
        run_image_start_ahead(places, image, &container->user_fd, &container->lifeline_fd, err);
    return container->state ? 0 : -1;
}

static void end_container(void *state)
{
    run_image_free(state);
}

static json_t *find_preset(const char *workspace, const struct strv *command, struct error *err)
{
    cleanup_places struct places places = { 0 };
    const struct strv words = { command->items + 1, command->count - 1 };
    if (places_find(&places, workspace, err) < 0)
        return NULL;
    return agent_preset(command->items[0], &places, &words, false, err);
}

static void warn_of_unknown_probes(const struct policy *policy)
{
    cleanup_strv struct strv ids = { 0 };
    for (size_t i = 0; i < probe_count; i++)
        strv_add(&ids, probes[i].id);
    verify_list_agent_probes(&ids);
    POLICY_FOREACH (rule, &policy->verify.accept) {
        if (strv_contains(&ids, rule->text))
            continue;
        const char *nearest = suggest_nearest(rule->text, (const char *const *)ids.items);
        cleanup_free char *origin = policy_origin_text(&rule->origin);
        say_as("riegel: warning", "verify.accept names '%s' (%s), which is no probe", rule->text,
               origin);
        if (nearest)
            say_as("hint", "did you mean '%s'?", nearest);
    }
}

/* The file is often in the workspace, where a cell may have left a symlink under its name. */
static int open_junit(const struct places *places, const char *path, struct error *err)
{
    cleanup_free char *cwd = getcwd(NULL, 0);
    cleanup_free char *whole = path_clean(cwd ? cwd : places->cwd, path);
    int how = O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY;
    int fd = taint_at(places, whole) ? fs_open(AT_FDCWD, whole, how | O_NONBLOCK, 0666)
                                     : open(path, how | O_CLOEXEC, 0666);
    return fd < 0 ? error_set(err, errno, "cannot write '%s'", path) : fd;
}

static int check_usage(const struct args *args, struct error *err)
{
    const char *wrapper = args_value(args, "wrapper");
    if (door_exists()) {
        error_set(err, 0, "this is a cell already, and cells do not nest");
        return error_hint(err, "run 'riegel verify' outside");
    }
    if (wrapper && !wrapper[strspn(wrapper, " \t\n")]) {
        error_set(err, 0, "--wrapper needs a command");
        return error_hint(err, "for no sandbox at all, write --wrapper env");
    }
    const char *agent = args_value(args, "agent");
    if (agent && !agent_is_name(agent))
        return error_set(err, 0, "--agent takes claude, codex or copilot, not '%.80s'", agent);
    if (agent && wrapper)
        return error_set(err, 0, "--agent tests riegel's own cell, so it cannot go with --wrapper");
    if (!agent && args_has(args, "real-model"))
        return error_set(err, 0, "--real-model needs --agent NAME");
    return 0;
}

static int confirm_cost(const char *agent, struct error *err)
{
    say("this runs %s once with your own model and login, which costs money or quota", agent);
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return 0;
    char answer[16] = "";
    fputs("Go on? [y/N] ", stderr);
    bool agreed = fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y');
    return agreed ? 0 : error_set(err, 0, "nothing was run");
}

static int check_agent(const struct verify_request *request, struct error *err)
{
    cleanup_free char *program = spawn_find(request->places, request->agent, err);
    if (!program)
        return -1;
    return request->real_model ? confirm_cost(request->agent, err) : 0;
}

static int run_verify(const struct args *args, struct error *err)
{
    shims_leave_path();
    cleanup_places struct places places = { 0 };
    if (check_usage(args, err) < 0 || places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    const char *agent = args_value(args, "agent");
    cleanup_policy struct policy *policy = options_load_policy(args, &places, agent, err);
    if (!policy)
        return -1;
    bool own_cell = !args_has(args, "wrapper");
    if (own_cell && policy->tier == TIER_KUBERNETES) {
        error_set(err, 0, "verify cannot test the kubernetes tier: its decoys are on this machine");
        return error_hint(err,
                          "test the policy with --tier native or --tier container; each run in "
                          "a cluster proves that the network policy is enforced there");
    }
    warn_of_unknown_probes(policy);
    static const struct verify_engine engine = { start_container, end_container };
    const struct verify_request request = {
        .places = &places,
        .policy = policy,
        .run_cell = run_cell,
        .find_preset = find_preset,
        .engine = own_cell && policy->image ? &engine : NULL,
        .has_guest = own_cell && tier_of(policy->tier)->has_guest,
        .agent = agent,
        .real_model = args_has(args, "real-model"),
        .wrapper = args_value(args, "wrapper"),
    };
    if (agent && check_agent(&request, err) < 0)
        return -1;
    const char *junit = args_value(args, "junit");
    cleanup_fd int junit_fd = junit ? open_junit(&places, junit, err) : -1;
    if (junit && junit_fd < 0)
        return -1;

    cleanup_json json_t *result = verify_run(&request, err);
    if (!result)
        return -1;
    if (args_has(args, "json")) {
        json_dumpf(result, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
    } else {
        verify_print(result);
    }
    if ((junit && verify_write_junit(result, junit_fd, err) < 0) ||
        (!request.wrapper && verify_keep(result, &places, err) < 0))
        return -1;
    return verify_passed(result) ? 0 : EXIT_FINDING;
}

const struct command cmd_verify = {
    .name = "verify",
    .synopsis = "[OPTIONS] [--json] [--junit FILE] [--agent NAME [--real-model]]\n[--json] "
                "[--junit FILE] --wrapper 'COMMAND'",
    .summary = "run the canary test against the merged policy",
    .about =
        "Tries forbidden things against decoys, under your merged policy and without a guard,\n"
        "and judges each from outside. It uses a scratch home, reads no real secret and sends\n"
        "nothing beyond loopback. Exits with 1 unless every probe is blocked or listed in\n"
        "verify.accept. Only --real-model uses your network and login.",
    .flags = flags,
    .shared_flags = option_flags,
    .run = run_verify,
};
