/* The OPTIONS that commands share, and the policy that they lead to. */
#include "cli/options.h"

#include "agent/agent.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/text.h"
#include "policy/keys.h"
#include "preset/preset.h"

const struct flag option_flags[] = {
    { "workspace", 'C', "DIR", "the folder that the cell may change (default: the git top level)" },
    { "policy", 0, "FILE", "add a policy file; may be repeated" },
    { "preset", 0, "NAME", "add a named set of rules, such as npm or github-read" },
    { "mode", 0, "MODE", "direct, live (default), staged or read-only" },
    { "tier", 0, "TIER", "native (default), container, gvisor, vm or kubernetes" },
    { "image", 0, "REF", "the image for the container, gvisor or kubernetes tier" },
    { "write", 0, "PATH", "let the cell change this file or folder, with no undo" },
    { "hide", 0, "PATTERN", "hide matching files" },
    { "unhide", 0, "PATTERN", "show files that are hidden by default, such as .env.test" },
    GRANT_FLAGS,
    { "env", 0, "NAME[=VALUE]", "pass a variable on, or set it" },
    { "sign", 0, NULL, "let the cell sign commits with your key" },
    { "unattended", 0, NULL, "never ask; what would be a question is denied" },
    { "timeout", 0, "DURATION", "end the run after this long, such as 30m" },
    { "set", 0, "KEY=VALUE", "set any policy key, such as limits.memory=8G" },
    { "name", 0, "NAME", "a label for the run" },
    { "quiet", 'q', NULL, "no opening line and no closing summary" },
    { 0 },
};

/* The flags that stand for one key each. */
static const struct {
    const char *flag, *key;
} flag_keys[] = {
    { "preset", "presets" },
    { "mode", "workspace.mode" },
    { "tier", "tier" },
    { "image", "image" },
    { "read", "files.read" },
    { "write", "files.write" },
    { "hide", "files.hide" },
    { "unhide", "files.unhide" },
    { "net", "network.allow" },
    { "net-read", "network.allow" },
    { "forward", "network.forward" },
    { "publish", "network.publish" },
    { "env", "env.pass" },
    { "sign", "git.sign" },
    { "unattended", "ask.unattended" },
    { "timeout", "limits.time" },
};

static json_t *document_with(const char *name, json_t *value)
{
    json_t *document = json_object();
    const char *last = NULL;
    json_t *parent = policy_key_parent(document, name, &last);
    bool is_list = policy_key_find(name)->shape == KEY_LIST;
    json_object_set_new(parent, last, is_list ? json_pack("[o]", value) : value);
    return document;
}

static json_t *document_of_assignment(const char *text, struct error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals) {
        error_set(err, 0, "'%.200s' has no value", text);
        error_hint(err, "write KEY=VALUE, as in limits.memory=8G");
        return NULL;
    }
    cleanup_free char *name = xstrndup(text, (size_t)(equals - text));
    return policy_assignment(name, equals + 1, err);
}

/* An empty object for a flag that says nothing about the policy. */
static json_t *document_of_flag(const struct given_flag *given, struct error *err)
{
    const char *name = given->flag->name;
    if (streq(name, "set"))
        return document_of_assignment(given->value, err);
    const char *equals = streq(name, "env") ? strchr(given->value, '=') : NULL;
    if (equals) {
        cleanup_free char *key =
            xasprintf("env.set.%.*s", (int)(equals - given->value), given->value);
        return policy_assignment(key, equals + 1, err);
    }
    for (size_t i = 0; i < ARRAY_SIZE(flag_keys); i++) {
        if (!streq(name, flag_keys[i].flag))
            continue;
        json_t *value = given->value ? json_string_nocheck(given->value) : json_true();
        if (streq(name, "net-read"))
            value = json_pack("{soss}", "host", value, "methods", "read");
        return document_with(flag_keys[i].key, value);
    }
    return json_object();
}

/* A command may have a flag of its own with the name of an option. Two mean the same everywhere. */
static bool is_option(const struct flag *flag)
{
    if (streq(flag->name, "policy") || streq(flag->name, "set"))
        return true;
    for (const struct flag *option = option_flags; option->name; option++)
        if (flag == option)
            return true;
    return false;
}

const char *options_key_of(const struct flag *flag)
{
    for (size_t i = 0; is_option(flag) && i < ARRAY_SIZE(flag_keys); i++)
        if (streq(flag->name, flag_keys[i].flag))
            return flag_keys[i].key;
    return NULL;
}

static int merge_flags(struct merger *merger, const struct args *args, const char *cwd,
                       struct error *err)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        const struct given_flag *given = &args->flags[i];
        if (!is_option(given->flag))
            continue;
        cleanup_free char *label = xasprintf("--%s", given->flag->name);
        cleanup_json json_t *root = document_of_flag(given, err);
        if (!root)
            return error_wrap(err, "%s", label);
        const struct policy_source source = { LAYER_FLAG, .label = label, .root = root,
                                              .base_dir = cwd };
        if (policy_merge(merger, &source, err) < 0)
            return -1;
    }
    return 0;
}

static int merge_files(struct merger *merger, const struct args *args, const char *cwd,
                       struct error *err)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        const struct given_flag *given = &args->flags[i];
        if (!is_option(given->flag) || !streq(given->flag->name, "policy"))
            continue;
        if (!*given->value)
            return error_set(err, 0, "--policy needs the name of a file");
        const char *name = given->value + (starts_with(given->value, "./") ? 2 : 0);
        cleanup_free char *path = path_join(*given->value == '/' ? "" : cwd, name);
        if (policy_load_file(merger, path, err) < 0)
            return -1;
    }
    return 0;
}

static int merge_agent(struct merger *merger, const char *agent, struct error *err)
{
    if (policy_merge_own_presets(merger, err) < 0)
        return -1;
    if (!agent)
        return 0;
    cleanup_json json_t *root = document_with("presets", json_string(agent));
    const struct policy_source source = { LAYER_AGENT, .label = agent, .root = root };
    return policy_merge(merger, &source, err);
}

int options_check_preset(const char *name, struct error *err)
{
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, "claude codex copilot", ' ');
    preset_list(&names);
    if (strv_contains(&names, name))
        return 0;
    const char *nearest = suggest_nearest(name, (const char *const *)names.items);
    if (nearest)
        error_set(err, 0, "unknown preset '%.80s'; did you mean '%s'?", name, nearest);
    else
        error_set(err, 0, "unknown preset '%.80s'", name);
    cleanup_free char *all = strv_join(&names, ", ");
    return error_hint(err, "use one of: %s", all);
}

struct preset_context {
    const struct args *args;
    const struct places *places;
    const char *agent;
    struct strv *warnings;
};

static json_t *find_preset(void *pointer, const char *name, bool defaults_only, struct error *err)
{
    const struct preset_context *context = pointer;
    const struct strv *rest = &context->args->rest;
    if (agent_is_name(name)) {
        bool launched = context->agent && streq(context->agent, name) && rest->count > 1;
        const struct strv words = { launched ? rest->items + 1 : NULL,
                                    launched ? rest->count - 1 : 0 };
        return agent_preset(name, context->places, &words, defaults_only, err);
    }
    const struct preset_request request = { context->places, defaults_only, context->warnings,
                                            context->args->command->starts_run };
    return options_check_preset(name, err) < 0 ? NULL : preset_find(name, &request, err);
}

struct policy *options_merge_policy(const struct args *args, struct places *places,
                                    const char *agent, struct load_report *report,
                                    struct error *err)
{
    cleanup_policy struct policy *policy = policy_new(places->workspace, places->home);
    cleanup_merger struct merger merger = { .policy = policy, .find_preset = find_preset };
    merger.context = &(struct preset_context){ args, places, agent, &merger.warnings };
    cleanup_free char *current = getcwd(NULL, 0);
    const char *cwd = current ? current : places->cwd;
    strv_free(&places->writable); /* a second load must judge settings as the first did */
    if (policy_load_managed(&merger, err) < 0 ||
        policy_load_first_launch(&merger, places, err) < 0 ||
        policy_load_user(&merger, places, err) < 0 ||
        policy_load_project(&merger, places, &report->project, err) < 0 ||
        merge_files(&merger, args, cwd, err) < 0 || merge_flags(&merger, args, cwd, err) < 0 ||
        merge_agent(&merger, agent, err) < 0 || policy_merge_finish(&merger, err) < 0 ||
        policy_settle(&merger, places, args->command->starts_run, err) < 0)
        return NULL;
    policy_note_writable(policy, places);
    report->warnings = merger.warnings;
    merger.warnings = (struct strv){ 0 };
    return take_ptr(&policy);
}

struct policy *options_load_policy(const struct args *args, struct places *places,
                                   const char *agent, struct error *err)
{
    struct load_report report = { 0 };
    struct policy *policy = options_merge_policy(args, places, agent, &report, err);
    for (size_t i = 0; i < report.warnings.count; i++)
        say_as("riegel: warning", "%s", report.warnings.items[i]);
    strv_free(&report.warnings);
    return policy;
}

static char *absolute_path(const char *path, struct error *err)
{
    const char *home = getenv("HOME");
    if (home && *home == '/' && (streq(path, "~") || starts_with(path, "~/")))
        return path_clean(home, path + 1 + strspn(path + 1, "/"));
    cleanup_free char *cwd = getcwd(NULL, 0);
    if (*path && (cwd || *path == '/'))
        return path_clean(cwd ? cwd : "/", path);
    error_set(err, *path ? errno : ENOENT, "cannot tell where '%s' is", path);
    return NULL;
}

int options_parse_grants(const struct args *args, struct grants *grants, struct error *err)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        const struct given_flag *given = &args->flags[i];
        enum grant_kind kind = 0;
        while (kind < GRANT_KINDS && !streq(given->flag->name, policy_grant_flag(kind)))
            kind++;
        if (kind == GRANT_KINDS)
            continue;
        struct policy_grant *grant = ARRAY_PUSH(grants->items, grants->count);
        grant->kind = kind;
        grant->value =
            kind == GRANT_READ ? absolute_path(given->value, err) : xstrdup(given->value);
        if (!grant->value || policy_grant_check_form(grant, err) < 0)
            return -1;
    }
    return 0;
}

void grants_free(struct grants *grants)
{
    for (size_t i = 0; i < grants->count; i++)
        free((char *)grants->items[i].value);
    free(grants->items);
    *grants = (struct grants){ 0 };
}
