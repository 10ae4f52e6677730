/* Sets up GitHub Copilot's command line. */
#include "agent/login.h"
#include "agent/setup.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "policy/policy.h"

#include <stdio.h>

#define MANAGED_FOLDER "/etc/github-copilot"
#define MANAGED_FILE MANAGED_FOLDER "/managed-settings.json"
#define HOOK_FOLDER MANAGED_FOLDER "/policy.d"
#define OWN_FOLDER INSIDE_DIR "/copilot"
#define TOKEN "COPILOT_GITHUB_TOKEN"

enum { HOOK_TIMEOUT_S = 10, TOKEN_COMMAND_TIMEOUT_MS = 30000, TOKEN_MAX_BYTES = 4096 };

static int grant_provider(struct setup *setup, const char *url, struct error *err)
{
    struct endpoint model;
    if (grant_model(setup, &model, "https://api.githubcopilot.com", url,
                    "COPILOT_PROVIDER_BASE_URL", err) < 0)
        return -1;
    grant_variable(setup, "COPILOT_PROVIDER_BASE_URL", url);
    const char *type = setup_variable(setup, "COPILOT_PROVIDER_TYPE");
    const char *header = type ? member_text(setup->data, "key_headers", type) : NULL;
    if (!header)
        header = "authorization";
    grant_key(setup, "COPILOT_PROVIDER_BEARER_TOKEN", model.host, "authorization");
    grant_header_lines(setup, "COPILOT_PROVIDER_HEADERS", model.host);
    const char *command = setup_variable(setup, "COPILOT_PROVIDER_API_KEY_COMMAND");
    if (command)
        return grant_key_command(setup, "COPILOT_PROVIDER_API_KEY", command, model.host, header,
                                 err);
    grant_key(setup, "COPILOT_PROVIDER_API_KEY", model.host, header);
    return 0;
}

/* "github.com", or an enterprise's own "NAME.ghe.com". */
static const char *github_host(const struct setup *setup, json_t *config)
{
    const char *host = setup_variable(setup, "COPILOT_GH_HOST");
    if (!host)
        host = setup_variable(setup, "GH_HOST");
    if (!host)
        host = member_text(config, "lastLoggedInUser", "host");
    if (host && starts_with(host, "https://"))
        host += strlen("https://");
    char normal[HOST_SIZE];
    bool is_enterprise = host && ends_with(host, ".ghe.com") && !setup->defaults_only &&
                         host_normalise(cursor_of(host, strlen(host)), normal);
    return is_enterprise ? host : "github.com";
}

/* The token is a full GitHub token, so it goes to Copilot's own paths and nowhere else. */
static void grant_github(struct setup *setup, const char *github)
{
    bool is_public = streq(github, "github.com");
    cleanup_free char *api = xasprintf("api.%s", github);
    cleanup_free char *model =
        is_public ? xstrdup("*.githubcopilot.com") : xasprintf("copilot-api.%s", github);
    setup->login = agent_login_new("copilot", TOKEN, "the user's GitHub login", NULL);
    const struct {
        const char *host, *paths, *key, *value;
    } places[] = {
        { api, "github_paths", "methods", "read" },
        { model, "model_paths", "model", "copilot" },
        { model, "model_host_reads", "methods", "read" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        json_t *paths = member(setup->data, places[i].paths);
        json_t *rule = grant_host(setup, places[i].host, paths);
        json_object_set_new(rule, places[i].key, json_string(places[i].value));
        grant_login(setup, places[i].host, paths);
    }
    grant_quiet(setup, json_string(model));
    grant_quiet(setup, json_pack("{ss sO}", "host", api, "paths",
                                 member(setup->data, "quiet_github_paths")));
    if (!is_public)
        grant_variable(setup, "COPILOT_GH_HOST", github);
}

static int survey(struct setup *setup, struct error *err)
{
    cleanup_userfile struct userfile config = { 0 };
    cleanup_userfile struct userfile servers = { 0 };
    if (setup_read(setup, &config, "config.json", err) < 0 ||
        setup_read(setup, &servers, "mcp-config.json", err) < 0)
        return -1;
    cleanup_free char *config_path = path_join(setup->host_folder, "config.json");
    setup_cover(setup, config_path);
    json_object_set(setup->documents, "config", config.root);
    json_object_set(setup->documents, "account", config.tainted ? NULL : config.root);
    json_object_set(setup->documents, "servers", servers.root);
    mcp_survey(setup, member(servers.root, "mcpServers"), servers.tainted);

    const char *provider = setup_variable(setup, "COPILOT_PROVIDER_BASE_URL");
    if (provider && !setup->defaults_only)
        return grant_provider(setup, provider, err);
    cleanup_free char *providers = path_join(setup->host_folder, "providers.json");
    if (access(providers, F_OK) == 0 || setup_variable(setup, "COPILOT_PROVIDERS_CONFIG") ||
        setup_variable(setup, "COPILOT_PROVIDER_GHES_HOST"))
        setup_notice(setup, "copilot's list of providers is not carried over, so it uses GitHub's "
                            "models; set COPILOT_PROVIDER_BASE_URL for another's");
    grant_github(setup, github_host(setup, member(setup->documents, "account")));
    return 0;
}

/* The first line that a program of the host's prints, or NULL. */
static char *ask_program(const struct setup *setup, const char *const *argv)
{
    struct error ignored;
    cleanup_free char *path = spawn_find(setup->places, argv[0], &ignored);
    cleanup_strv struct strv env = { 0 };
    size_t index;
    json_t *name;
    json_array_foreach (member(setup->data, "keychain_variables"), index, name) {
        const char *value = getenv(json_string_value(name));
        if (value)
            strv_push(&env, xasprintf("%s=%s", json_string_value(name), value));
    }
    strv_add(&env, "PATH=/usr/bin:/bin");
    const struct spawn spawn = { .path = path,
                                 .argv = argv,
                                 .envp = (const char *const *)env.items };
    cleanup_buf struct buf output = BUF_INIT(TOKEN_MAX_BYTES);
    if (!path || spawn_capture(&spawn, NULL, &output, TOKEN_COMMAND_TIMEOUT_MS, &ignored) != 0)
        return NULL;
    size_t length = strcspn(buf_text(&output), "\r\n");
    return length ? xstrndup(buf_text(&output), length) : NULL;
}

/* In Copilot's own order: variables, its file, the keychain, and GitHub's command line. */
static char *find_token(const struct setup *setup)
{
    static const char *const variables[] = { TOKEN, "GH_TOKEN", "GITHUB_TOKEN" };
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        const char *token = setup_variable(setup, variables[i]);
        if (token && !starts_with(token, "ghp_")) /* a classic token does not work for Copilot */
            return xstrdup(token);
    }
    json_t *config = member(setup->documents, "account");
    const char *host = member_text(config, "lastLoggedInUser", "host");
    const char *user = member_text(config, "lastLoggedInUser", "login");
    const char *github = github_host(setup, config);
    if (host && user && starts_with(host, "https://") && streq(host + strlen("https://"), github)) {
        cleanup_free char *account = xasprintf("%s:%s", host, user);
        const char *stored = member_text(config, "authTokens", account, "token");
        char *token =
            stored
                ? xstrdup(stored)
                : ask_program(setup, (const char *[]){ "secret-tool", "lookup", "service",
                                                       "copilot-cli", "username", account, NULL });
        if (token)
            return token;
    }
    return ask_program(setup,
                       (const char *[]){ "gh", "auth", "token", "--hostname", github, NULL });
}

static void furnish_login(struct setup *setup)
{
    const struct agent_launch *launch = setup->launch;
    struct agent_login *login = setup->login;
    /* Not derived from the token, which another credential may hold for other paths. */
    cleanup_free char *shape = xasprintf("gho_aA%034d", 0);
    login->placeholder = launch->disguise(launch->context, shape);
    login->token = find_token(setup);
    login->exists = login->token != NULL;
    if (!login->exists)
        return;
    launch->note_secret(launch->context, login->name, login->token);
    setup_set_variable(setup, TOKEN, login->placeholder);
}

/* Copilot trusts its managed files only if root owns them, and an ordinary user's cell has no root.
 * There it skips managed hooks, and takes managed settings as an order to use its own sandbox. */
static bool cell_has_root(void)
{
    return geteuid() == 0;
}

static int furnish_managed(struct setup *setup, struct error *err)
{
    cleanup_userfile struct userfile file = { 0 };
    if (setup_read(setup, &file, MANAGED_FILE, err) < 0)
        return -1;
    if (setup->launch->policy->ask.unattended) {
        if (member(file.root, "permissions", "disableBypassPermissionsMode")) {
            say("your organisation's settings keep copilot's own prompts on");
        } else {
            setup_set_variable(setup, "COPILOT_ALLOW_ALL", "true");
            setup_add_flag(setup, "--no-ask-user");
            if (!setup_has_flag(setup, "--yolo"))
                setup_add_flag(setup, "--allow-all");
        }
    }
    bool demands = json_is_true(member(file.root, "sandbox", "enabled"));
    if (!file.exists || (!demands && cell_has_root()))
        return 0;
    if (setup_replace_sandbox(setup, MANAGED_FILE,
                              demands ? "sandbox.enabled" : "for an ordinary user, any setting",
                              err) < 0)
        return -1;
    if (cell_has_root()) {
        json_object_del(file.root, "sandbox");
        setup_add_document(setup, MANAGED_FILE, file.root);
    } else {
        strv_add(&setup->launch->covered, MANAGED_FOLDER);
        setup_notice(setup,
                     "copilot cannot load '%s' in a cell; the managed policy takes its place",
                     MANAGED_FILE);
    }
    return 0;
}

/* A plugin's hooks would start in the plugin's folder. */
static void start_hooks_in(json_t *events, const char *workspace)
{
    const char *event;
    json_t *hooks;
    json_object_foreach (events, event, hooks) {
        for (size_t i = 0; i < json_array_size(hooks); i++) {
            json_t *hook = json_array_get(hooks, i);
            const char *named = member_text(hook, "cwd");
            cleanup_free char *folder = path_clean(workspace, named ? named : ".");
            json_object_set_new(hook, "cwd", json_string(folder));
        }
    }
}

static int furnish_hooks(struct setup *setup, struct error *err)
{
    static const char *const events[] = { "preToolUse", "postToolUse", "postToolUseFailure" };
    cleanup_json json_t *file = json_pack("{si}", "version", 1);
    if (!cell_has_root() && setup_read_drop_ins(setup, HOOK_FOLDER, file, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        document_append(member_made(file, "hooks"), events[i],
                        json_pack("{ss ss si}", "type", "command", "bash",
                                  INSIDE_PROGRAM " hook copilot", "timeoutSec", HOOK_TIMEOUT_S));
    if (cell_has_root()) {
        setup_add_document(setup, HOOK_FOLDER "/riegel-hook.json", file);
        return 0;
    }
    start_hooks_in(member(file, "hooks"), setup->places->workspace);
    cleanup_json json_t *plugin = json_pack("{ss ss}", "name", "riegel", "hooks", "hooks.json");
    setup_add_document(setup, OWN_FOLDER "/plugin.json", plugin);
    setup_add_document(setup, OWN_FOLDER "/hooks.json", file);
    strv_add(&setup->flags, "--plugin-dir=" OWN_FOLDER);
    return 0;
}

static void furnish_switches(struct setup *setup)
{
    size_t index;
    json_t *flag;
    json_array_foreach (member(setup->data, "flags"), index, flag)
        setup_add_flag(setup, json_string_value(flag));
    if (setup->launch->policy->model.remote_mcp != POLICY_ALLOW || !setup->login)
        setup_add_flag(setup, "--disable-builtin-mcps");
    /* With another provider there is no GitHub login inside, so nothing there would answer. */
    if (member(setup->preset, "env", "set", "COPILOT_PROVIDER_BASE_URL"))
        setup_set_variable(setup, "COPILOT_OFFLINE", "true");

    cleanup_free char *note = setup_note(NULL);
    json_object_set_new(setup->launch->files, OWN_FOLDER "/riegel.instructions.md",
                        json_string(note));
    const char *theirs = setup_variable(setup, "COPILOT_CUSTOM_INSTRUCTIONS_DIRS");
    cleanup_free char *folders =
        xasprintf(OWN_FOLDER "%s%s", theirs ? "," : "", theirs ? theirs : "");
    setup_set_variable(setup, "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", folders);
}

/* Leaves out what is about other projects, and what belongs to the host. */
static void fit_settings(struct setup *setup, json_t *settings, const char *what)
{
    document_remove(settings, member(setup->data, "host_only"));
    json_t *folders = member(settings, "trustedFolders");
    for (size_t i = json_array_size(folders); i-- > 0;) {
        const char *folder = document_text(json_array_get(folders, i));
        if (!folder ||
            !(setup_is_project(setup, folder) || path_within(setup->places->workspace, folder)))
            json_array_remove(folders, i);
    }
    const char *folder;
    json_t *value;
    void *next;
    json_object_foreach_safe (member(settings, "locations"), next, folder, value)
        if (!setup_is_project(setup, folder))
            json_object_del(member(settings, "locations"), folder);
    setup_scrub(setup, settings, what);
}

static void adjust_servers(void *context, json_t *file)
{
    (void)context;
    mcp_wrap(member(file, "mcpServers"));
}

static int settle(struct setup *setup, const char *name, json_t *settings, struct error *err)
{
    cleanup_userfile struct userfile file = { 0 };
    if (!settings && setup_read(setup, &file, name, err) < 0)
        return -1;
    cleanup_free char *what = xasprintf("copilot's %s", name);
    fit_settings(setup, settings ? settings : file.root, what);
    return setup_settle(setup, name, settings ? settings : file.root, adjust_servers, err);
}

static int furnish(struct setup *setup, struct error *err)
{
    if (furnish_managed(setup, err) < 0 || furnish_hooks(setup, err) < 0)
        return -1;
    if (setup->login)
        furnish_login(setup);
    furnish_switches(setup);
    if (settle(setup, "config.json", member(setup->documents, "config"), err) < 0 ||
        settle(setup, "mcp-config.json", member(setup->documents, "servers"), err) < 0 ||
        settle(setup, "settings.json", NULL, err) < 0 ||
        settle(setup, "permissions-config.json", NULL, err) < 0 ||
        copilot_share_cache(setup, err) < 0)
        return -1;
    return history_copy_copilot(setup, err);
}

const struct agent agent_copilot = { "copilot", survey, furnish };
