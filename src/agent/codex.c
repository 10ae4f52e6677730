/* Sets up Codex. What differs between runs goes into its managed files, which beat all others. */
#include "agent/login.h"
#include "agent/setup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"

#define SYSTEM_FILE "/etc/codex/config.toml"
#define MANAGED_FILE "/etc/codex/managed_config.toml"
#define REQUIREMENTS_FILE "/etc/codex/requirements.toml"
#define STORED_KEY "RIEGEL_CODEX_KEY"
#define PROVIDER_KEY "RIEGEL_CODEX_PROVIDER_KEY"
#define ACCOUNT_CLAIM "https://api.openai.com/auth"
#define NO_SANDBOX "danger-full-access"
#define YEAR_2100 4102444800LL

/* The value if the word at *index is this flag, as "-c V", "-cV", "--config V" or "--config=V". */
static const char *flag_value(const struct strv *args, size_t *index, const char *brief,
                              const char *full)
{
    const char *word = args->items[*index];
    if (!word)
        return NULL;
    if (streq(word, brief) || streq(word, full))
        return *index + 1 < args->count ? args->items[++*index] : NULL;
    if (starts_with(word, full) && word[strlen(full)] == '=')
        return word + strlen(full) + 1;
    return starts_with(word, brief) ? word + strlen(brief) : NULL;
}

/* As in Codex, a value that is not TOML is text. */
static void apply_override(json_t *layer, const char *text)
{
    size_t key_length = strcspn(text, "=");
    if (!text[key_length] ||
        !(starts_with(text, "model_provider") || memmem(text, key_length, "_base_url", 9)))
        return;
    struct error ignored;
    cleanup_json json_t *parsed =
        document_parse("-c.toml", cursor_of(text, strlen(text)), &ignored);
    if (!parsed) {
        cleanup_free char *quoted =
            xasprintf("%.*s='%s'", (int)key_length, text, text + key_length + 1);
        parsed = document_parse("-c.toml", cursor_of(quoted, strlen(quoted)), &ignored);
    }
    document_overlay(layer, parsed, false);
}

/* Returns the profile that the arguments name, or NULL. */
static const char *read_arguments(const struct strv *args, json_t *overrides)
{
    const char *profile = NULL;
    for (size_t i = 0; i < args->count && !streq(args->items[i], "--"); i++) {
        const char *value = flag_value(args, &i, "-c", "--config");
        if (value)
            apply_override(overrides, value);
        else if ((value = flag_value(args, &i, "-p", "--profile")) && !strchr(value, '/'))
            profile = value;
    }
    return profile;
}

/* Lays a file over `effective`, and keeps one of the user's own to be copied in. */
static int read_layer(struct setup *setup, const char *name, json_t *effective, struct error *err)
{
    cleanup_userfile struct userfile file = { 0 };
    if (setup_read(setup, &file, name, err) < 0)
        return -1;
    document_overlay(effective, file.tainted ? NULL : file.root, false);
    if (*name != '/') {
        mcp_survey(setup, member(file.root, "mcp_servers"), file.tainted);
        json_object_set(member_made(setup->documents, "user"), name, file.root);
    } else if (file.exists) {
        json_object_set(setup->documents, name, file.root);
    }
    return 0;
}

static bool uses_chatgpt(json_t *auth)
{
    const char *mode = member_text(auth, "auth_mode");
    return member_text(auth, "tokens", "access_token") &&
           (mode ? !streq(mode, "apikey") : !member_text(auth, "OPENAI_API_KEY"));
}

/* The user's account at OpenAI, for the model at `custom`, or at the vendor if that is NULL. */
static int grant_openai(struct setup *setup, const char *custom, const char *origin,
                        struct error *err)
{
    cleanup_userfile struct userfile auth = { 0 };
    cleanup_free char *path = path_join(setup->host_folder, "auth.json");
    if (setup_read(setup, &auth, path, err) < 0)
        return error_set(err, err->code, "cannot read the login in '%s'", path);
    json_t *stored = auth.tainted ? NULL : auth.root;
    bool chatgpt = uses_chatgpt(stored);
    const char *stored_key = chatgpt ? NULL : member_text(stored, "OPENAI_API_KEY");
    if (stored_key)
        setup_cover(setup, path);

    struct endpoint model;
    if (!chatgpt || setup_variable(setup, "CODEX_API_KEY")) {
        if (grant_model(setup, &model, "https://api.openai.com/v1", custom, origin, err) < 0)
            return -1;
        bool has_key = grant_key(setup, "CODEX_API_KEY", model.host, "authorization");
        if (stored_key)
            grant_secret(setup, STORED_KEY, stored_key, model.host, "authorization");
        else if (!has_key)
            has_key = grant_key(setup, "OPENAI_API_KEY", model.host, "authorization");
        /* At the vendor the login is a credential even if there is none, so that no other is taken.
         */
        if (!chatgpt && (has_key || stored_key || model.is_custom))
            return 0;
    }
    setup->login = agent_login_new("codex", "codex login", path, &login_format_codex);
    if (chatgpt) {
        if (grant_model(setup, &model, "https://chatgpt.com/backend-api/codex", custom, origin,
                        err) < 0)
            return -1;
        json_t *account = member(setup->data, "account");
        json_t *apps = member(setup->data, "app_paths");
        grant_account(setup);
        grant_login(setup, member_text(account, "host"), member(account, "paths"));
        grant_host(setup, member_text(account, "host"), apps);
        grant_login(setup, member_text(account, "host"), apps);
        json_object_set(setup->documents, "chatgpt", member(stored, "tokens"));
    }
    grant_login_to_model(setup, &model);
    return 0;
}

static int grant_provider(struct setup *setup, const char *id, json_t *provider, struct error *err)
{
    const char *url = member_text(provider, "base_url");
    cleanup_free char *origin = xasprintf("model_providers.%s.base_url", id);
    struct endpoint model;
    if (json_is_true(member(provider, "requires_openai_auth")) &&
        grant_openai(setup, url, origin, err) < 0)
        return -1;
    if (grant_model(setup, &model, "https://api.openai.com/v1", url, origin, err) < 0)
        return -1;

    if (member_text(provider, "env_key"))
        grant_key(setup, member_text(provider, "env_key"), model.host, "authorization");
    json_t *token = member(provider, "experimental_bearer_token");
    if (document_text(token)) {
        grant_secret(setup, PROVIDER_KEY, document_text(token), model.host, "authorization");
        const char *placeholder = grant_placeholder(setup, PROVIDER_KEY);
        json_string_set(token, placeholder ? placeholder : "withheld");
    }
    grant_headers(setup, member(provider, "http_headers"), id, model.host);
    const char *header;
    json_t *variable;
    json_object_foreach (member(provider, "env_http_headers"), header, variable)
        if (document_text(variable))
            grant_key(setup, document_text(variable), model.host, header);
    json_object_set(member_made(setup->data, "managed", "model_providers"), id, provider);
    return 0;
}

static int grant_models(struct setup *setup, json_t *effective, struct error *err)
{
    const char *id = setup->defaults_only ? NULL : member_text(effective, "model_provider");
    json_t *provider = id ? member(effective, "model_providers", id) : NULL;
    if (provider && member(provider, "auth", "command"))
        setup_notice(setup, "the token command of codex's provider '%s' runs in the cell", id);
    /* The table of a built-in provider only adjusts it, and does not mean OpenAI's host. */
    if (provider && (member_text(provider, "base_url") || !starts_with(id, "amazon-bedrock")))
        return grant_provider(setup, id, provider, err);
    if (id && !streq(id, "openai")) {
        setup_notice(setup,
                     "the preset for codex does not know the provider '%s'; name its host "
                     "and key under \"network\" and \"credentials\" in your policy",
                     id);
        return 0;
    }
    const char *custom = member_text(effective, "openai_base_url");
    if (custom)
        return grant_openai(setup, custom, "openai_base_url", err);
    custom = setup_variable(setup, "OPENAI_BASE_URL");
    if (custom)
        json_object_set_new(member(setup->data, "managed"), "openai_base_url", json_string(custom));
    return grant_openai(setup, custom, "OPENAI_BASE_URL", err);
}

static int survey(struct setup *setup, struct error *err)
{
    json_t *effective = member_made(setup->documents, "effective");
    cleanup_json json_t *overrides = json_object();
    const char *profile = read_arguments(&setup->args, overrides);
    cleanup_free char *profile_file = profile ? xasprintf("%s.config.toml", profile) : NULL;
    if (read_layer(setup, SYSTEM_FILE, effective, err) < 0 ||
        read_layer(setup, "config.toml", effective, err) < 0 ||
        (profile_file && read_layer(setup, profile_file, effective, err) < 0))
        return -1;
    document_overlay(effective, overrides, false);
    if (read_layer(setup, MANAGED_FILE, effective, err) < 0)
        return -1;
    return grant_models(setup, effective, err);
}

/* Removes a key of an organisation's that demands the inner sandbox, if riegel may replace that. */
static int lift_demand(struct setup *setup, const char *path, json_t *table, const char *key,
                       bool demands, struct error *err)
{
    if (!member(table, key) || !demands)
        return 0;
    json_object_del(table, key);
    return setup_replace_sandbox(setup, path, key, err);
}

static int furnish_requirements(struct setup *setup, json_t *root, struct error *err)
{
    const struct {
        json_t *table;
        const char *key;
        bool demands;
    } demands[] = {
        { root, "allowed_sandbox_modes",
          !document_lists(member(root, "allowed_sandbox_modes"), NO_SANDBOX) },
        { root, "allowed_permission_profiles",
          !json_is_true(member(root, "allowed_permission_profiles", ":" NO_SANDBOX)) },
        { root, "default_permissions", true },
        { root, "remote_sandbox_config", true },
        { root, "experimental_network",
          json_is_true(member(root, "experimental_network", "enabled")) },
        { member(root, "permissions"), "filesystem",
          json_array_size(member(root, "permissions", "filesystem", "deny_read")) > 0 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(demands); i++)
        if (lift_demand(setup, REQUIREMENTS_FILE, demands[i].table, demands[i].key,
                        demands[i].demands, err) < 0)
            return -1;

    if (!member(root, "features", "hooks"))
        json_object_set_new(member_made(root, "features"), "hooks", json_true());
    setup_add_hooks(setup, member_made(root, "hooks"),
                    (const char *[]){ "PreToolUse", "PostToolUse", NULL });
    cleanup_free char *note = setup_note(member_text(root, "additional_developer_instructions"));
    json_object_set_new(root, "additional_developer_instructions", json_string(note));
    setup_add_document(setup, REQUIREMENTS_FILE, root);
    return 0;
}

static void switch_prompts_off(struct setup *setup, json_t *managed, json_t *requirements)
{
    json_t *allowed = member(requirements, "allowed_approval_policies");
    const char *fixed = member_text(managed, "approval_policy");
    if ((allowed && !document_lists(allowed, "never")) || (fixed && !streq(fixed, "never")))
        say("your organisation's settings keep codex's own prompts on");
    else
        json_object_set_new(managed, "approval_policy", json_string("never"));

    cleanup_free char *checkout = setup_main_checkout(setup);
    if (!member(setup->documents, "effective", "projects", checkout, "trust_level"))
        json_object_set_new(member_made(managed, "projects", checkout), "trust_level",
                            json_string("trusted"));
}

static int furnish_managed(struct setup *setup, struct error *err)
{
    const struct policy *policy = setup->launch->policy;
    json_t *managed = member_made(setup->documents, MANAGED_FILE);
    const char *mode = member_text(managed, "sandbox_mode");
    cleanup_userfile struct userfile requirements = { 0 };
    if (lift_demand(setup, MANAGED_FILE, managed, "sandbox_mode", mode && !streq(mode, NO_SANDBOX),
                    err) < 0 ||
        setup_read(setup, &requirements, REQUIREMENTS_FILE, err) < 0 ||
        furnish_requirements(setup, requirements.root, err) < 0)
        return -1;

    document_overlay(managed, member(setup->data, "managed"), false);
    if (policy->model.web_search != POLICY_ALLOW)
        json_object_set_new(managed, "web_search", json_string("disabled"));
    if (policy->model.remote_mcp != POLICY_ALLOW)
        json_object_set_new(member(managed, "features"), "apps", json_false());
    if (policy->ask.unattended)
        switch_prompts_off(setup, managed, requirements.root);
    setup_scrub(setup, managed, MANAGED_FILE);
    setup_add_document(setup, MANAGED_FILE, managed);
    return 0;
}

/* Codex reads the account from the tokens. Runs share the file, so what is sent as the placeholder
 * holds nothing that changes when the real tokens do. */
static json_t *disguise_tokens(struct setup *setup, json_t *real)
{
    const struct agent_launch *launch = setup->launch;
    cleanup_free char *shape = xasprintf("rt_aA%060d", 0);
    cleanup_free char *filler = launch->disguise(launch->context, shape);
    cleanup_json json_t *real_claims = login_jwt_claims(member_text(real, "id_token"));
    json_t *account = member(real_claims, ACCOUNT_CLAIM);
    cleanup_json json_t *id_claims =
        json_pack("{sI sO* sO*}", "exp", YEAR_2100, "email", member(real_claims, "email"),
                  ACCOUNT_CLAIM, account);
    cleanup_json json_t *access_claims =
        json_pack("{sI s{sO*}}", "exp", YEAR_2100, ACCOUNT_CLAIM, "chatgpt_account_id",
                  member(account, "chatgpt_account_id"));
    cleanup_free char *id_token = login_jwt_make(id_claims, "unsigned");
    setup->login->placeholder = login_jwt_make(access_claims, filler);
    return json_pack("{ss ss ss sO*}", "id_token", id_token, "access_token",
                     setup->login->placeholder, "refresh_token", filler, "account_id",
                     member(real, "account_id"));
}

/* The terminal interface reads no variable, so any key goes into the file. */
static void adjust_login(void *context, json_t *content)
{
    static const char *const keys[] = { STORED_KEY, "CODEX_API_KEY", "OPENAI_API_KEY" };
    struct setup *setup = context;
    json_t *real = member(setup->documents, "chatgpt");
    cleanup_json json_t *tokens = setup->login ? disguise_tokens(setup, real) : NULL;
    cleanup_json json_t *login = NULL;
    if (real && tokens)
        login = json_pack("{ss sO ss}", "auth_mode", "chatgpt", "tokens", tokens, "last_refresh",
                          "2100-01-01T00:00:00Z");
    for (size_t i = 0; !login && i < ARRAY_SIZE(keys); i++)
        login = json_pack("{ss ss}", "auth_mode", "apikey", "OPENAI_API_KEY",
                          grant_placeholder(setup, keys[i]));
    json_object_clear(content);
    json_object_update(content, login);
}

static void adjust_settings(void *context, json_t *settings)
{
    (void)context;
    mcp_wrap(member(settings, "mcp_servers"));
}

static void fit_settings(struct setup *setup, json_t *settings, const char *what)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (member(settings, "projects"), next, key, value)
        if (!setup_is_project(setup, key) && !path_within(setup->places->workspace, key))
            json_object_del(member(settings, "projects"), key);
    /* The provider in use is in the managed file, with its placeholders. */
    json_object_foreach (member(settings, "model_providers"), key, value) {
        json_object_del(value, "experimental_bearer_token");
        json_object_del(value, "http_headers");
    }
    setup_scrub(setup, settings, what);
}

/* Codex would answer a flag that its managed file overrules by falling back to its strictest
 * sandbox. So such flags go, unless the user counts on one to prevent writing. */
static int drop_sandbox_flags(struct setup *setup, struct error *err)
{
    struct strv *args = &setup->args;
    bool can_write = setup->launch->policy->workspace.mode != MODE_READ_ONLY;
    for (size_t first = 0, last = 0; first < args->count && !streq(args->items[first], "--");
         first = last) {
        const char *mode = flag_value(args, &last, "-s", "--sandbox");
        last++;
        if (mode && streq(mode, "read-only") && can_write) {
            error_set(err, 0,
                      "codex's own sandbox cannot run in a cell, so it cannot be read-only");
            return error_hint(err, "use: riegel --mode read-only codex");
        }
        while (mode && last > first)
            strv_remove(args, --last);
    }
    const char *mode = member_text(setup->documents, "effective", "sandbox_mode");
    if (mode && streq(mode, "read-only") && can_write)
        setup_notice(setup, "codex's sandbox_mode \"read-only\" has no effect in a cell; use "
                            "riegel's --mode read-only");
    return 0;
}

static int furnish(struct setup *setup, struct error *err)
{
    if (drop_sandbox_flags(setup, err) < 0 || furnish_managed(setup, err) < 0)
        return -1;
    setup_add_flag(setup, "--no-daemon");
    json_t *settings = member(setup->documents, SYSTEM_FILE);
    if (settings) {
        fit_settings(setup, settings, SYSTEM_FILE);
        setup_add_document(setup, SYSTEM_FILE, settings);
    }
    const char *name;
    json_object_foreach (member(setup->documents, "user"), name, settings) {
        cleanup_free char *what = xasprintf("codex's %s", name);
        fit_settings(setup, settings, what);
        if (setup_settle(setup, name, settings, adjust_settings, err) < 0)
            return -1;
    }
    if (setup_settle(setup, "auth.json", NULL, adjust_login, err) < 0)
        return -1;
    return history_copy_codex(setup, err);
}

const struct agent agent_codex = { "codex", survey, furnish };
