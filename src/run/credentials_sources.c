/* Turns the policy's credentials into placeholders in the cell and values for the gateway. */
#include "run/credentials_state.h"

#include "base/text.h"
#include "credential/aws.h"
#include "credential/source.h"
#include "policy/net.h"

enum { AWS_EARLY_S = 60 }; /* temporary keys are renewed this long before they lapse */

struct source {
    struct run *run;
    const struct policy_rule *rule;
    struct run_credential *credential;
    struct source_job *job;
    bool is_offered; /* the cell has its placeholder */
};

/* What the AWS tools in the cell would prefer to the placeholders, or send beside them. */
static const char *const aws_variables[] = {
    "AWS_PROFILE",     "AWS_DEFAULT_PROFILE",         "AWS_SESSION_TOKEN",
    "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_SECURITY_TOKEN",
};

static int read_file(const struct source *source, struct buf *text, struct error *err)
{
    const char *path = source->rule->credential->from;
    bool is_hidden = hidden_values_cover(source->run, path);
    return source_read_file(&source->run->places, path, is_hidden, text, err);
}

/* Reads any source but AWS, and waits for it. */
static char *read_now(const struct source *source, struct error *err)
{
    const struct policy_credential *spec = source->rule->credential;
    cleanup_buf struct buf text = BUF_INIT(SOURCE_MAX_OUTPUT);
    const char *given = spec->source == CREDENTIAL_ENV ? getenv(spec->from) : spec->from;
    if (spec->source == CREDENTIAL_FILE) {
        if (read_file(source, &text, err) < 0)
            return NULL;
    } else if (spec->source == CREDENTIAL_COMMAND) {
        if (source_run(&source->run->places, &spec->command, &text, err) < 0)
            return NULL;
    } else if (given) {
        buf_put_text(&text, given);
    } else {
        error_format(err, 0, "the variable %s is not set", spec->from);
        error_format_hint(err, "set it before you start riegel");
        err->code = ENOENT;
        return NULL;
    }
    return source_value(buf_cursor(&text), err);
}

static void supply_aws(struct source *source, const struct aws_login *login)
{
    const char *values[KEY_VALUES] = { login->key_id, login->secret_key, login->token };
    credential_supply_all(source->credential, values,
                          login->expires ? login->expires - AWS_EARLY_S : 0);
}

static void supply_plain(struct source *source, const char *value)
{
    const struct policy_credential *spec = source->rule->credential;
    if (spec->source == CREDENTIAL_COMMAND) {
        cleanup_free char *placeholder = run_credential_disguise(source->run, value);
        disguise_remember(&source->run->places, &spec->command, placeholder);
    }
    run_credential_supply(source->credential, value, 0);
}

static void on_output(void *context, struct cursor output, const struct error *failure)
{
    struct source *source = context;
    struct error err = { 0 };
    cleanup_aws struct aws_login login = { 0 };
    cleanup_free char *value = NULL;
    bool is_aws = source->rule->credential->source == CREDENTIAL_AWS;
    source->job = NULL;
    if (!failure && is_aws && aws_read_process(output, &login, &err) == 0)
        supply_aws(source, &login);
    else if (!failure && !is_aws && (value = source_value(output, &err)))
        supply_plain(source, value);
    else
        run_credential_fail(source->credential, failure ? failure : &err);
}

static int start_command(struct source *source, const struct strv *command, struct error *err)
{
    struct run *run = source->run;
    source->job = source_start(run->events, &run->places, command, on_output, source, err);
    return source->job ? 0 : -1;
}

static int read_again(struct source *source, struct error *err)
{
    const struct policy_credential *spec = source->rule->credential;
    if (spec->source == CREDENTIAL_COMMAND)
        return start_command(source, &spec->command, err);
    if (spec->source != CREDENTIAL_AWS) {
        cleanup_free char *value = read_now(source, err);
        if (value)
            supply_plain(source, value);
        return value ? 0 : -1;
    }
    cleanup_aws struct aws_login login = { 0 };
    if (aws_find(&source->run->places, &login, err) < 0)
        return -1;
    if (!login.key_id)
        return start_command(source, &login.command, err);
    supply_aws(source, &login);
    return 0;
}

static void on_read(void *context, struct run_credential *credential, const char *rejected)
{
    struct error err = { 0 };
    (void)rejected;
    if (read_again(context, &err) < 0)
        run_credential_fail(credential, &err);
}

static bool enrol(struct source *source, const char *placeholder, unsigned flags)
{
    const struct policy_credential *spec = source->rule->credential;
    cleanup_free struct credential_place *places = NULL;
    size_t count = 0;
    for (size_t host = 0; host < spec->hosts.count; host++)
        for (size_t path = 0; path == 0 || path < spec->paths.count; path++)
            *ARRAY_PUSH(places, count) =
                (struct credential_place){ spec->hosts.items[host],
                                           spec->paths.count ? spec->paths.items[path] : NULL };
    struct credential_provider provider = {
        .name = source->rule->text,
        .placeholder = placeholder,
        .header = spec->header,
        .places = places,
        .place_count = count,
        .read = on_read,
        .context = source,
    };
    source->credential = credential_add(source->run, &provider, source->rule->name, flags);
    return source->credential != NULL;
}

static bool offer(struct source *source, const char *placeholder, unsigned flags)
{
    cell_plan_setenv(&source->run->plan, source->rule->text, placeholder);
    return source->is_offered = enrol(source, placeholder, flags);
}

/* The file may lie in a folder that the cell was given. */
static void cover_file(struct run *run, const char *path)
{
    cleanup_free char *real = places_resolve(path);
    const struct cell_mount *mount = cell_plan_covering(&run->plan, real);
    if (mount && !hidden_values_cover(run, real) &&
        (mount->kind == CELL_OVERLAY ||
         (mount->kind == CELL_BIND && streq(mount->source, mount->target))))
        cell_plan_add(&run->plan, CELL_LOCKED, real, NULL, CELL_OPTIONAL);
}

/* Whether the policy passes a variable that is long enough to hold the value. */
static bool may_hold_value(const struct run *run, const char *name, const char *placeholder)
{
    for (size_t i = 0; i < run->plan.env.count; i++) {
        cleanup_free char *entry = xstrdup(run->plan.env.items[i]);
        char *value = entry;
        const char *variable = strsep(&value, "=");
        if (value && !streq(variable, name) && policy_passes_env(run->policy, variable) &&
            strlen(value) >= strlen(placeholder))
            return true;
    }
    return false;
}

/* A command takes longer than the whole launch, so it waits for the first request if it can. */
static int offer_remembered(struct source *source, struct error *err)
{
    const struct strv *command = &source->rule->credential->command;
    cleanup_free char *placeholder = disguise_recall(&source->run->places, command);
    if (!placeholder || may_hold_value(source->run, source->rule->text, placeholder))
        return 0;
    if (source_check(&source->run->places, command, err) < 0)
        return -1;
    if (offer(source, placeholder, KEY_REREADABLE))
        source->credential->awaited = true;
    return 0;
}

static int prepare_plain(struct source *source, struct error *err)
{
    const struct policy_credential *spec = source->rule->credential;
    if (spec->source == CREDENTIAL_COMMAND && offer_remembered(source, err) < 0)
        return -1;
    if (spec->source == CREDENTIAL_FILE)
        cover_file(source->run, spec->from);
    if (!source->is_offered) {
        cleanup_free char *value = read_now(source, err);
        if (!value)
            return -1;
        cleanup_free char *placeholder = run_credential_disguise(source->run, value);
        bool can_change = spec->source == CREDENTIAL_FILE || spec->source == CREDENTIAL_COMMAND;
        /* A short value is no known secret, but its own variable must not pass. */
        if (spec->source == CREDENTIAL_ENV && cell_plan_getenv(&source->run->plan, spec->from))
            cell_plan_setenv(&source->run->plan, spec->from, placeholder);
        if (offer(source, placeholder, can_change ? KEY_REREADABLE : 0))
            supply_plain(source, value);
    }
    if (source->is_offered)
        git_offer_login(source->run, source->rule, source->credential->placeholder);
    return 0;
}

static int prepare_aws(struct source *source, struct error *err)
{
    struct run *run = source->run;
    cleanup_aws struct aws_login login = { 0 };
    if (aws_find(&run->places, &login, err) < 0)
        return -1;
    for (size_t i = 0; i < login.files.count; i++)
        cover_file(run, login.files.items[i]);
    for (size_t i = 0; i < ARRAY_SIZE(aws_variables); i++)
        cell_plan_setenv(&run->plan, aws_variables[i], NULL);
    if (login.region && !cell_plan_getenv(&run->plan, "AWS_REGION") &&
        !cell_plan_getenv(&run->plan, "AWS_DEFAULT_REGION")) {
        cell_plan_setenv(&run->plan, "AWS_REGION", login.region);
        cell_plan_setenv(&run->plan, "AWS_DEFAULT_REGION", login.region);
    }
    /* Keys that a command will print have the shape of the examples in AWS's manual. */
    cleanup_free char *key_id =
        run_credential_disguise(run, login.key_id ? login.key_id : "AKIAIOSFODNN7EXAMPLE");
    cleanup_free char *secret_key = run_credential_disguise(
        run, login.key_id ? login.secret_key : "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY");
    cell_plan_setenv(&run->plan, "AWS_ACCESS_KEY_ID", key_id);
    cell_plan_setenv(&run->plan, "AWS_SECRET_ACCESS_KEY", secret_key);
    if (offer(source, key_id, KEY_AWS | (login.from_environment ? 0 : KEY_REREADABLE)) &&
        login.key_id)
        supply_aws(source, &login);
    return 0;
}

/* A preset lists every way to log in, of which a user has one. A credential that the user wrote
 * down is missed, and its hosts stay closed to other keys. */
static void do_without(struct source *source, const struct error *err)
{
    const struct policy_rule *rule = source->rule;
    bool is_preset = rule->origin.preset || rule->origin.layer == LAYER_AGENT;
    if (!is_preset || (rule->credential->source == CREDENTIAL_COMMAND && source->run->on_terminal))
        say_as("warning", "the cell gets no %s: %s", rule->text, err->message);
    if (is_preset)
        return;
    cleanup_free char *unused = run_credential_disguise(source->run, "0aA0aA0aA0aA0aA0aA0aA0aA");
    enrol(source, unused, rule->credential->source == CREDENTIAL_AWS ? KEY_AWS : 0);
}

void sources_begin(struct run *run)
{
    POLICY_FOREACH (rule, &run->policy->credentials) {
        enum credential_source kind = rule->credential->source;
        struct error later = { 0 };
        cleanup_free char *value = NULL;
        if (kind == CREDENTIAL_ENV || kind == CREDENTIAL_FILE || kind == CREDENTIAL_VALUE)
            value = read_now(&(struct source){ .run = run, .rule = rule }, &later);
        cleanup_free char *placeholder = value ? run_credential_disguise(run, value) : NULL;
        if (value)
            secret_add(run, SECRET_CREDENTIAL, rule->text, value, placeholder);
    }
}

int sources_prepare(struct run *run, struct error *err)
{
    struct run_credentials *state = run->credentials;
    git_rewrite_remotes(run);
    POLICY_FOREACH (rule, &run->policy->credentials) {
        if (rule->credential->source == CREDENTIAL_AGENT)
            continue; /* the agent's part brings it */
        struct source *source = xcalloc(1, sizeof *source);
        *source = (struct source){ .run = run, .rule = rule };
        *ARRAY_PUSH(state->sources, state->source_count) = source;
        struct error problem = { 0 };
        if ((rule->credential->source == CREDENTIAL_AWS ? prepare_aws(source, &problem)
                                                        : prepare_plain(source, &problem)) == 0)
            continue;
        if (problem.code != ENOENT) {
            *err = problem;
            return error_wrap(err, "cannot use the credential %s", rule->text);
        }
        do_without(source, &problem);
    }
    return 0;
}

const char *run_credential_placeholder(struct run *run, const char *name)
{
    for (size_t i = 0; run->credentials && i < run->credentials->source_count; i++) {
        const struct source *source = run->credentials->sources[i];
        if (source->is_offered && streq(source->rule->text, name))
            return source->credential->placeholder;
    }
    return NULL;
}

void sources_free(struct run *run)
{
    for (size_t i = 0; i < run->credentials->source_count; i++) {
        source_cancel(run->credentials->sources[i]->job);
        free(run->credentials->sources[i]);
    }
    free(run->credentials->sources);
}
