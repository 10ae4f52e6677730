/* riegel run, and riegel claude|codex|copilot. */
#include "agent/agent.h"
#include "base/door.h"
#include "base/text.h"
#include "cli/first_launch.h"
#include "cli/image_offer.h"
#include "cli/options.h"
#include "cli/shims.h"
#include "run/tier.h"

static const struct flag run_flags[] = {
    { "dry-run", 0, NULL, "with --tier kubernetes: print the manifests, and start nothing" },
    { 0 },
};

static int print_plan(struct run *run, struct error *err)
{
    if (run_tier_admit(run, err) < 0)
        return -1;
    if (run->tier->print)
        return run->tier->print(run, err);
    error_set(err, 0, "--dry-run is for the kubernetes tier");
    return error_hint(err, "'riegel policy show' and 'riegel explain' tell what a run would allow");
}

/* An image that the user takes counts as --image, so that locks and the record treat it alike. */
static int settle_image(struct run *run, const struct args *args, const char *agent,
                        struct error *err)
{
    if (run->policy->tier != TIER_CONTAINER || run->policy->image)
        return 0;
    bool may_ask = !run->policy->ask.unattended && first_launch_user_is_there();
    cleanup_free char *image = image_offer(&run->places, may_ask, err);
    if (!image)
        return -1;
    cleanup_free struct given_flag *flags = xcalloc(args->flag_count + 1, sizeof *flags);
    struct args more = *args;
    more.flags = flags;
    for (size_t i = 0; i < args->flag_count; i++)
        flags[i] = args->flags[i];
    flags[more.flag_count++] =
        (struct given_flag){ command_find_flag(args->command, "--image"), image };
    policy_free(run->policy);
    run->policy = options_load_policy(&more, &run->places, agent, err);
    return run->policy ? 0 : -1;
}

static int start_run(const struct args *args, const char *agent, struct error *err)
{
    shims_leave_path();
    if (door_exists() && agent)
        return shims_step_aside(&args->rest, err);
    if (door_exists()) {
        error_set(err, 0, "this is a cell already, and cells do not nest");
        return error_hint(err, "run the command as it is; 'riegel ask' asks for more");
    }
    static struct run run;
    if (run_open(&run, err) < 0 ||
        places_find(&run.places, args_value(args, "workspace"), err) < 0 ||
        places_check_workspace(&run.places, err) < 0)
        return -1;
    run.policy = options_load_policy(args, &run.places, agent, err);
    int answered = run.policy ? first_launch_ask(&run.places, run.policy, agent, err) : -1;
    if (answered > 0) {
        policy_free(run.policy);
        run.policy = options_load_policy(args, &run.places, agent, err);
    }
    if (answered < 0 || !run.policy || settle_image(&run, args, agent, err) < 0)
        return -1;
    run.agent = agent;
    run.name = args_value(args, "name");
    run.quiet = args_has(args, "quiet");
    for (size_t i = 0; i < args->rest.count; i++)
        strv_add(&run.plan.argv, args->rest.items[i]);
    const char *shell = getenv("SHELL");
    if (run.plan.argv.count == 0)
        strv_add(&run.plan.argv, shell && *shell ? shell : "/bin/sh");
    return args_has(args, "dry-run") ? print_plan(&run, err) : run_supervise(&run);
}

static int run_command(const struct args *args, struct error *err)
{
    return start_run(args, NULL, err);
}

const struct command cmd_run = {
    .name = "run",
    .synopsis = "[OPTIONS] [--] [COMMAND [ARG...]]",
    .summary = "run any command in a cell",
    .about = "Runs a command, or your shell, in a cell. The exit status is the command's own; 124\n"
             "means a limit was hit, and 125 that riegel refused or failed.",
    .flags = run_flags,
    .shared_flags = option_flags,
    .takes_rest = true,
    .word_ends_flags = true,
    .starts_run = true,
    .run = run_command,
};

/* Flags that an agent has too, such as --name, are left alone. */
static void hint_at_late_flag(const struct args *args)
{
    static const char *const ours[] = { "--net",       "--net-read", "--read",    "--write",
                                        "--hide",      "--unhide",   "--forward", "--publish",
                                        "--preset",    "--policy",   "--tier",    "--unattended",
                                        "--workspace", "--sign" };
    for (size_t i = 1; i < args->rest.count && !streq(args->rest.items[i], "--"); i++) {
        cleanup_free char *flag = xstrndup(args->rest.items[i], strcspn(args->rest.items[i], "="));
        for (size_t j = 0; j < ARRAY_SIZE(ours); j++) {
            if (streq(flag, ours[j])) {
                say_as("hint", "%s goes to %s; riegel's options come first: riegel %s ... %s", flag,
                       args->rest.items[0], flag, args->rest.items[0]);
                return;
            }
        }
    }
}

static int run_agent(const struct args *args, struct error *err)
{
    const char *agent = args->rest.count ? args->rest.items[0] : NULL;
    if (!agent || !agent_is_name(agent)) {
        error_set(err, 0,
                  "options come before claude, codex or copilot, and after any other command");
        return error_hint(err, "to run any program: riegel run [OPTIONS] -- %s",
                          agent ? agent : "COMMAND");
    }
    hint_at_late_flag(args);
    return start_run(args, agent, err);
}

/* It has no name of its own: its command line is all that follows "riegel". */
const struct command cmd_agent = {
    .name = "",
    .synopsis = "[OPTIONS] claude|codex|copilot [ARG...]",
    .summary = "Runs that agent in a cell. Every word after its name is the agent's.",
    .flags = run_flags,
    .shared_flags = option_flags,
    .takes_rest = true,
    .word_ends_flags = true,
    .starts_run = true,
    .run = run_agent,
};
