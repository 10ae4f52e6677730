/* Sets up Claude Code. */
#include "agent/login.h"
#include "agent/setup.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"

#define MANAGED_FILE "/etc/claude-code/managed-settings.json"
#define MANAGED_FOLDER "/etc/claude-code/managed-settings.d"
#define MANAGED_NOTE "/etc/claude-code/CLAUDE.md"
#define API_KEY "ANTHROPIC_API_KEY"
#define CONSOLE_KEY "RIEGEL_CLAUDE_CONSOLE_KEY"
#define SKIP_PROMPTS "--dangerously-skip-permissions"
#define YEAR_2100_MS 4102444800000LL

enum { KEY_TAIL = 20 }; /* what Claude Code remembers of a key that the user has approved */

static int read_managed(struct setup *setup, json_t *managed, struct error *err)
{
    cleanup_userfile struct userfile file = { 0 };
    if (setup_read(setup, &file, MANAGED_FILE, err) < 0)
        return -1;
    document_overlay(managed, file.tainted ? NULL : file.root, true);
    return setup_read_drop_ins(setup, MANAGED_FOLDER, managed, err);
}

static int grant_bedrock(struct setup *setup, struct error *err)
{
    const char *region = setup_variable(setup, "AWS_REGION");
    if (!region)
        region = setup_variable(setup, "AWS_DEFAULT_REGION");
    if (!region)
        region = "us-east-1";
    if (region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")] != '\0' ||
        strlen(region) > 40)
        return error_set(err, 0, "'%s' is not the name of an AWS region", region);
    grant_variable(setup, "AWS_REGION", region);

    const char *custom = setup_variable(setup, "ANTHROPIC_BEDROCK_BASE_URL");
    grant_variable(setup, "ANTHROPIC_BEDROCK_BASE_URL", setup->defaults_only ? NULL : custom);
    cleanup_free char *usual = xasprintf("https://bedrock-runtime.%s.amazonaws.com", region);
    cleanup_free char *catalogue = xasprintf("bedrock.%s.amazonaws.com", region);
    json_object_set(setup->data, "model_paths", member(setup->data, "bedrock_paths"));
    struct endpoint model;
    if (grant_model(setup, &model, usual, custom, "ANTHROPIC_BEDROCK_BASE_URL", err) < 0)
        return -1;
    json_t *rule = grant_host(setup, catalogue, member(setup->data, "bedrock_catalogue_paths"));
    json_object_set_new(rule, "methods", json_string("read"));

    grant_header_lines(setup, "ANTHROPIC_CUSTOM_HEADERS", model.host);
    if (setup_variable_is_on(setup, "CLAUDE_CODE_SKIP_BEDROCK_AUTH"))
        grant_key(setup, "ANTHROPIC_AUTH_TOKEN", model.host, "authorization");
    else if (grant_key(setup, "AWS_BEARER_TOKEN_BEDROCK", model.host, "authorization"))
        grant_key(setup, "AWS_BEARER_TOKEN_BEDROCK", catalogue, "authorization");
    else
        json_object_set_new(member_made(setup->preset, "credentials"), "AWS_ACCESS_KEY_ID",
                            json_pack("{ss s[ss]}", "type", "aws", "hosts", model.host, catalogue));
    return 0;
}

/* Returns whether the user has a key of any kind, or -1. */
static int grant_keys(struct setup *setup, const struct endpoint *model, const char *helper,
                      const char *console_key, struct error *err)
{
    bool has_key = grant_key(setup, API_KEY, model->host, "x-api-key");
    if (helper && !has_key &&
        grant_key_command(setup, API_KEY, helper, model->host, "x-api-key", err) < 0)
        return -1;
    if (console_key)
        grant_secret(setup, CONSOLE_KEY, console_key, model->host, "x-api-key");
    has_key |= grant_key(setup, "ANTHROPIC_AUTH_TOKEN", model->host, "authorization");
    has_key |= grant_key(setup, "CLAUDE_CODE_OAUTH_TOKEN", model->host, "authorization");
    grant_header_lines(setup, "ANTHROPIC_CUSTOM_HEADERS", model->host);
    return has_key || helper || console_key;
}

static int grant_anthropic(struct setup *setup, const char *helper, const char *console_key,
                           struct error *err)
{
    const char *custom = setup_variable(setup, "ANTHROPIC_BASE_URL");
    grant_variable(setup, "ANTHROPIC_BASE_URL", setup->defaults_only ? NULL : custom);
    struct endpoint model;
    if (grant_model(setup, &model, "https://api.anthropic.com", custom, "ANTHROPIC_BASE_URL", err) <
        0)
        return -1;
    int has_key = grant_keys(setup, &model, helper, console_key, err);
    if (has_key < 0 || (model.is_custom && has_key))
        return has_key < 0 ? -1 : 0;

    /* At the vendor the login is a credential even if there is none, so that no other is taken. */
    cleanup_free char *path = path_join(setup->host_folder, ".credentials.json");
    setup->login = agent_login_new("claude", "claude login", path, &login_format_claude);
    if (model.is_custom && access(path, F_OK) < 0)
        return 0;
    json_t *account = member(setup->data, "account");
    grant_account(setup);
    grant_login(setup, member_text(account, "host"), member(account, "paths"));
    grant_login_to_model(setup, &model);
    return 0;
}

static int refuse_other_providers(const struct setup *setup, struct error *err)
{
    size_t index;
    json_t *name;
    json_array_foreach (member(setup->data, "other_providers"), index, name) {
        if (setup_variable_is_on(setup, json_string_value(name))) {
            error_set(err, 0, "%s is set, and the preset for claude does not know that provider",
                      json_string_value(name));
            return error_hint(err, "use 'riegel run -- claude', with the provider's host and key "
                                   "under \"network\" and \"credentials\" in your policy");
        }
    }
    return 0;
}

/* The switches and counters, and the members named in `keys`. */
static json_t *pick(json_t *object, const json_t *keys)
{
    json_t *picked = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        if (json_is_boolean(value) || json_is_number(value) || document_lists(keys, key))
            json_object_set(picked, key, value);
    return picked;
}

/* The part of ~/.claude.json that is about the user and about this project. */
static json_t *pick_state(struct setup *setup, const struct userfile *file)
{
    json_t *state = pick(file->root, member(setup->data, "state"));
    mcp_survey(setup, member(state, "mcpServers"), file->tainted);
    const char *folder;
    json_t *project;
    json_object_foreach (member(file->root, "projects"), folder, project) {
        json_t *picked = NULL;
        if (setup_is_project(setup, folder))
            picked = pick(project, member(setup->data, "project_state"));
        else if (path_within(setup->places->workspace, folder) &&
                 json_is_true(member(project, "hasTrustDialogAccepted")))
            picked = json_pack("{sb}", "hasTrustDialogAccepted", true);
        mcp_survey(setup, member(picked, "mcpServers"), file->tainted);
        if (picked)
            json_object_set_new(member_made(state, "projects"), folder, picked);
    }
    return state;
}

/* Claude Code prefers its older file, if that is there and not empty. */
static char *find_state(const struct setup *setup)
{
    cleanup_free char *older = path_join(setup->host_folder, ".config.json");
    struct stat status;
    if (stat(older, &status) == 0 && status.st_size > 0)
        return take_ptr(&older);
    return path_join(setup->folder_moved ? setup->host_folder : setup->places->home,
                     ".claude.json");
}

static int survey(struct setup *setup, struct error *err)
{
    json_t *managed = member_made(setup->documents, "managed");
    cleanup_userfile struct userfile settings = { 0 };
    cleanup_userfile struct userfile state = { 0 };
    cleanup_free char *state_path = find_state(setup);
    if (read_managed(setup, managed, err) < 0 ||
        setup_read(setup, &settings, "settings.json", err) < 0 ||
        setup_read(setup, &state, state_path, err) < 0)
        return -1;
    if (member_text(state.root, "primaryApiKey"))
        setup_cover(setup, state_path);
    json_object_set(setup->documents, "settings", settings.root);
    json_object_set(setup->documents, "answers", member(state.root, "customApiKeyResponses"));

    json_t *trusted = settings.tainted ? NULL : settings.root;
    document_overlay(setup->variables, member(trusted, "env"), false);
    document_overlay(setup->variables, member(managed, "env"), false);
    json_object_set_new(setup->documents, "state", pick_state(setup, &state));
    if (refuse_other_providers(setup, err) < 0)
        return -1;
    if (setup_variable(setup, "ANTHROPIC_PROFILE"))
        setup_notice(setup, "ANTHROPIC_PROFILE is not followed; claude uses its key or its login");
    if (setup_variable_is_on(setup, "CLAUDE_CODE_USE_BEDROCK"))
        return grant_bedrock(setup, err);
    const char *helper = member_text(managed, "apiKeyHelper");
    return grant_anthropic(setup, helper ? helper : member_text(trusted, "apiKeyHelper"),
                           state.tainted ? NULL : member_text(state.root, "primaryApiKey"), err);
}

/* A credential's placeholder is in the environment, which a setting would override. */
static void fit_settings(struct setup *setup, json_t *settings, const char *what)
{
    document_remove(settings, member(setup->data, "host_only"));
    json_t *variables = member(settings, "env");
    document_remove(variables, member(setup->data, "host_only_variables"));
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (variables, next, name, value)
        if (grant_placeholder(setup, name))
            json_object_del(variables, name);
    setup_scrub(setup, settings, what);
}

static int furnish_managed(struct setup *setup, struct error *err)
{
    json_t *managed = member(setup->documents, "managed");
    const struct policy *policy = setup->launch->policy;
    if (json_is_true(member(managed, "sandbox", "enabled")) &&
        setup_replace_sandbox(setup, "/etc/claude-code", "sandbox.enabled", err) < 0)
        return -1;
    if (member(managed, "policyHelper") || member(managed, "policyHelpers"))
        setup_notice(setup, "claude's policy helper runs in the cell; what it prints can replace "
                            "riegel's hook");
    fit_settings(setup, managed, MANAGED_FILE);
    json_object_set_new(managed, "sandbox", json_pack("{sb}", "enabled", false));
    /* WebFetch runs in the cell, but would first tell the vendor each host's name. */
    json_object_set_new(managed, "skipWebFetchPreflight", json_true());
    if (policy->model.web_search != POLICY_ALLOW)
        document_append(member_made(managed, "permissions"), "deny", json_string("WebSearch"));
    if (policy->model.remote_mcp != POLICY_ALLOW)
        setup_set_variable(setup, "ENABLE_CLAUDEAI_MCP_SERVERS", "false");
    setup_add_hooks(setup, member_made(managed, "hooks"),
                    (const char *[]){ "PreToolUse", "PostToolUse", "PostToolUseFailure", NULL });

    if (policy->ask.unattended && member(managed, "permissions", "disableBypassPermissionsMode")) {
        say("your organisation's settings keep claude's own prompts on");
    } else if (policy->ask.unattended) {
        json_object_set_new(managed, "skipDangerousModePermissionPrompt", json_true());
        if (!setup_has_flag(setup, "--permission-mode"))
            setup_add_flag(setup, SKIP_PROMPTS);
    }
    setup_add_document(setup, MANAGED_FILE, managed);
    if (access(MANAGED_FOLDER, F_OK) == 0)
        strv_add(&setup->launch->covered, MANAGED_FOLDER);

    cleanup_buf struct buf theirs = BUF_INIT(JSONC_MAX_BYTES);
    if (fs_read_trusted(MANAGED_NOTE, &theirs) < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot read '%s'", MANAGED_NOTE);
    cleanup_free char *note = setup_note(buf_text(&theirs));
    json_object_set_new(setup->launch->files, MANAGED_NOTE, json_string_nocheck(note));
    return 0;
}

static const char *key_tail(const char *key)
{
    size_t length = strlen(key);
    return key + (length > KEY_TAIL ? length - KEY_TAIL : 0);
}

/* "Use this API key?" is answered as on the host, and with yes where nothing else could work. */
static void answer_for_key(struct setup *setup, json_t *state)
{
    const char *placeholder = grant_placeholder(setup, API_KEY);
    const char *key = setup_variable(setup, API_KEY);
    json_t *answers = member(setup->documents, "answers");
    if (!placeholder)
        return;
    const char *answer = NULL;
    if (key && document_lists(member(answers, "rejected"), key_tail(key)))
        answer = "rejected";
    else if (!key || document_lists(member(answers, "approved"), key_tail(key)) ||
             !member(setup->documents, "login") || setup->launch->policy->ask.unattended)
        answer = "approved";
    if (answer)
        document_append(member_made(state, "customApiKeyResponses"), answer,
                        json_string(key_tail(placeholder)));
}

static void adjust_state(void *context, json_t *state)
{
    struct setup *setup = context;
    /* The first steps end in a login, which cannot happen in a cell. */
    json_object_set_new(state, "hasCompletedOnboarding", json_true());
    answer_for_key(setup, state);
    if (setup->launch->policy->ask.unattended) {
        cleanup_free char *checkout = setup_main_checkout(setup);
        const char *const folders[] = { checkout, setup->places->workspace };
        for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
            json_object_set_new(member_made(state, "projects", folders[i]),
                                "hasTrustDialogAccepted", json_true());
    }
    mcp_wrap(member(state, "mcpServers"));
    const char *folder;
    json_t *project;
    json_object_foreach (member(state, "projects"), folder, project)
        mcp_wrap(member(project, "mcpServers"));
}

/* The same file holds the logins to MCP servers that were made inside. */
static void adjust_login(void *context, json_t *content)
{
    const struct setup *setup = context;
    json_object_del(content, "claudeAiOauth");
    json_object_set(content, "claudeAiOauth", member(setup->documents, "login"));
}

/* Runs share the file, so the placeholders must not depend on the tokens of the day. */
static void disguise_login(struct setup *setup)
{
    static const char *const public[] = { "scopes", "subscriptionType", "rateLimitTier" };
    const struct agent_launch *launch = setup->launch;
    cleanup_free char *access_shape = xasprintf("sk-ant-oat01-aA%091dAA", 0);
    cleanup_free char *refresh_shape = xasprintf("sk-ant-ort01-aA%091dAA", 0);
    cleanup_free char *refresh = launch->disguise(launch->context, refresh_shape);
    setup->login->placeholder = launch->disguise(launch->context, access_shape);

    struct error err;
    cleanup_json json_t *content = login_read(setup->login, setup->places, &err);
    if (!content)
        return;
    json_t *login = json_pack("{ss ss sI}", "accessToken", setup->login->placeholder,
                              "refreshToken", refresh, "expiresAt", YEAR_2100_MS);
    for (size_t i = 0; i < ARRAY_SIZE(public); i++)
        json_object_set(login, public[i], member(content, "claudeAiOauth", public[i]));
    json_object_set_new(setup->documents, "login", login);
}

static int furnish(struct setup *setup, struct error *err)
{
    json_t *settings = member(setup->documents, "settings");
    json_t *state = member(setup->documents, "state");
    if (furnish_managed(setup, err) < 0)
        return -1;
    if (setup->login)
        disguise_login(setup);
    fit_settings(setup, settings, "claude's settings.json");
    const char *console_key = grant_placeholder(setup, CONSOLE_KEY);
    if (console_key)
        json_object_set_new(state, "primaryApiKey", json_string(console_key));
    setup_scrub(setup, state, "claude's .claude.json");

    cleanup_free char *state_path = path_join(
        setup->folder_moved || setup->launch->spare_home ? setup->folder : "", ".claude.json");
    if (home_settle(&setup->home, state_path, state, adjust_state, setup, err) < 0 ||
        setup_settle(setup, "settings.json", settings, NULL, err) < 0 ||
        setup_settle(setup, ".credentials.json", NULL, adjust_login, err) < 0)
        return -1;
    return history_copy_claude(setup, err);
}

const struct agent agent_claude = { "claude", survey, furnish };
