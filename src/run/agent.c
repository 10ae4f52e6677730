/* The part of a run that sets up the agent whose name was given. */
#include "agent/agent.h"

#include "agent/login.h"
#include "base/path.h"
#include "base/spawn.h"
#include "cell/image.h"
#include "run/agent_login.h"
#include "run/credentials.h"

struct run_agent {
    struct agent_launch launch;
    struct run_login *login;
};

static const char *find_placeholder(void *run, const char *credential)
{
    return run_credential_placeholder(run, credential);
}

static const char *find_variable(void *context, const char *name)
{
    const struct run *run = context;
    return cell_plan_getenv(&run->plan, name);
}

static bool shows(void *context, const char *path)
{
    const struct run *run = context;
    const struct cell_mount *mount = cell_plan_covering(&run->plan, path);
    return path_within(path, run->places.workspace) ||
           (mount && mount->kind == CELL_BIND && strcmp(mount->source, mount->target) == 0);
}

static char *disguise(void *run, const char *shape)
{
    return run_credential_disguise(run, shape);
}

static void note_secret(void *run, const char *name, const char *value)
{
    run_secret_add(run, name, value);
}

static char *blank(void *run, const char *text)
{
    return run_secrets_blank(run, text);
}

/* By its full path, since the cell's PATH may lead to a program that an earlier run left behind. */
static void plan_command(struct run *run, const struct strv *args)
{
    struct error ignored;
    char *program = run->image
                        ? image_plan_program(run->image, &run->plan, &run->places, run->agent)
                        : spawn_find(&run->places, run->agent, &ignored);
    struct strv argv = { 0 };
    strv_push(&argv, program ? program : xstrdup(run->agent));
    for (size_t i = 0; i < args->count; i++)
        strv_add(&argv, args->items[i]);
    strv_free(&run->plan.argv);
    run->plan.argv = argv;
}

static void plan_files(struct cell_plan *plan, const struct agent_launch *launch)
{
    const char *name;
    json_t *value;
    json_object_foreach (launch->variables, name, value)
        cell_plan_setenv(plan, name, json_string_value(value));
    for (size_t i = 0; i < launch->covered.count; i++)
        cell_plan_add(plan, CELL_BLANK, launch->covered.items[i], NULL, CELL_OPTIONAL);
    json_object_foreach (launch->files, name, value)
        cell_plan_file(plan, name, json_string_value(value), json_string_length(value), 0);
    json_object_foreach (launch->binds, name, value)
        cell_plan_add(plan, CELL_BIND, name, json_string_value(value), CELL_OPTIONAL);
}

/* A cell that could use these would get a real token of its own. */
static void close_token_endpoints(struct run *run)
{
    static const struct credential_place endpoints[] = {
        { "platform.claude.com", "/v1/oauth/**" },
        { "console.anthropic.com", "/v1/oauth/**" },
        { "api.anthropic.com", "/v1/oauth/**" },
        { "api.anthropic.com", "/api/oauth/claude_cli/create_api_key" },
        { "auth.openai.com", "/oauth/**" },
        { "api.github.com", "/copilot_internal/v2/token" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++)
        run_place_close(run, &endpoints[i]);
}

static int prepare(struct run *run, struct error *err)
{
    if (!run->agent)
        return 0;
    struct run_agent *state = run->agent_state = xcalloc(1, sizeof *state);
    state->launch = (struct agent_launch){
        .places = &run->places,
        .policy = run->policy,
        .command = &run->plan.argv,
        .home_fd = run->home_fd,
        .placeholder = find_placeholder,
        .variable = find_variable,
        .shows = shows,
        .disguise = disguise,
        .note_secret = note_secret,
        .blank = blank,
        .context = run,
    };
    if (agent_prepare(&state->launch, err) < 0)
        return -1;
    plan_command(run, &state->launch.args);
    if (state->launch.spare_home)
        cell_plan_add(&run->plan, CELL_BIND, state->launch.spare_home, run->home_dir,
                      CELL_WRITABLE | CELL_OWN)
            ->reason = "private home";
    plan_files(&run->plan, &state->launch);
    close_token_endpoints(run);
    if (state->launch.login)
        state->login = run_login_start(run, state->launch.login);
    return 0;
}

static void finish(struct run *run)
{
    cleanup_free struct run_agent *state = take_ptr(&run->agent_state);
    if (!state)
        return;
    run_login_free(state->login);
    agent_launch_free(&state->launch);
}

const struct run_part agent_part = { .prepare = prepare, .finish = finish };
