/* The table of agents, and the steps that all of them share. */
#include "agent/login.h"
#include "agent/setup.h"
#include "base/embedded.h"
#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/net.h"

static const struct agent *find_agent(const char *name)
{
    static const struct agent *const agents[] = { &agent_claude, &agent_codex, &agent_copilot };
    for (size_t i = 0; i < ARRAY_SIZE(agents); i++)
        if (streq(agents[i]->name, name))
            return agents[i];
    return NULL;
}

bool agent_is_name(const char *word)
{
    return find_agent(word) != NULL;
}

static void setup_free(struct setup *setup)
{
    strv_free(&setup->args);
    strv_free(&setup->flags);
    strv_free(&setup->placeholders);
    free(setup->host_folder);
    free(setup->folder);
    json_decref(setup->data);
    json_decref(setup->variables);
    json_decref(setup->documents);
    json_decref(setup->preset);
    agent_login_free(setup->login);
    home_close(&setup->home);
}

/* A folder that the user has moved keeps its place in the home, so that paths in settings hold. */
static void find_folder(struct setup *setup)
{
    const struct places *places = setup->places;
    const char *usual = member_text(setup->data, "folder");
    const char *moved = setup_variable(setup, member_text(setup->data, "folder_variable"));
    setup->host_folder = moved ? path_clean(places->cwd, moved) : path_join(places->home, usual);
    const char *below = path_below(setup->host_folder, places->home);
    setup->folder_moved = moved != NULL;
    setup->folder = xstrdup(
        below && *below && !path_within(setup->host_folder, places->workspace) ? below : usual);
}

static int setup_begin(struct setup *setup, const struct strv *words, size_t first,
                       struct error *err)
{
    setup->home = HOME_INIT;
    cleanup_free char *file_name = xasprintf("agents/%s.json", setup->name);
    const struct embedded_file *file = find_agent(setup->name) ? embedded_find(file_name) : NULL;
    if (!file)
        return error_set(err, 0, "'%s' is not the name of an agent", setup->name);
    setup->data = document_parse(file->name, cursor_of(file->text, file->length), err);
    if (!setup->data)
        return -1;
    for (size_t i = first; words && i < words->count; i++)
        strv_add(&setup->args, words->items[i]);
    setup->variables = json_object();
    setup->documents = json_object();
    setup->preset = json_pack("{s{so}s{so}}", "env", "pass", json_copy(member(setup->data, "pass")),
                              "network", "quiet", json_copy(member(setup->data, "quiet")));
    find_folder(setup);
    return 0;
}

json_t *agent_preset(const char *name, const struct places *places, const struct strv *args,
                     bool defaults_only, struct error *err)
{
    cleanup(setup_free) struct setup setup = {
        .name = name,
        .places = places,
        .defaults_only = defaults_only,
    };
    if (setup_begin(&setup, args, 0, err) < 0 || find_agent(name)->survey(&setup, err) < 0)
        return NULL;
    return take_ptr(&setup.preset);
}

static int copy_named(struct setup *setup, const char *name, struct error *err)
{
    bool in_home = starts_with(name, "~/");
    cleanup_free char *from =
        in_home ? path_join(setup->places->home, name + 2) : path_join(setup->host_folder, name);
    cleanup_free char *to = in_home ? xstrdup(name + 2) : path_join(setup->folder, name);
    return home_copy(&setup->home, from, to, COPY_SETTING, err);
}

/* What the agent's folder holds now, and what it held before, so that a deletion is noticed. */
static void list_top_names(struct setup *setup, struct strv *names)
{
    cleanup_free char *real = userfile_resolve(setup->places, setup->host_folder);
    cleanup_dir DIR *dir = real ? fs_open_dir(AT_FDCWD, real) : NULL;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        strv_add(names, entry->d_name);
    const char *path;
    json_t *unused;
    json_object_foreach (member(setup->home.ledger, "files"), path, unused) {
        const char *name = path_below(path, setup->folder);
        if (name && !strchr(name, '/') && !strv_contains(names, name))
            strv_add(names, name);
    }
}

/* Instructions, skills and the like. */
static int copy_trees(struct setup *setup, struct error *err)
{
    cleanup_strv struct strv names = { 0 };
    list_top_names(setup, &names);
    size_t index;
    json_t *item;
    json_array_foreach (member(setup->data, "copy"), index, item) {
        const char *pattern = json_string_value(item);
        if (!strchr(pattern, '*') && copy_named(setup, pattern, err) < 0)
            return -1;
        for (size_t i = 0; strchr(pattern, '*') && i < names.count; i++)
            if (glob_match(pattern, names.items[i], 0) &&
                copy_named(setup, names.items[i], err) < 0)
                return -1;
    }
    return 0;
}

/* Settings files that grant nothing. */
static int copy_plain_settings(struct setup *setup, struct error *err)
{
    size_t index;
    json_t *item;
    json_array_foreach (member(setup->data, "settings"), index, item) {
        const char *name = json_string_value(item);
        cleanup_userfile struct userfile file = { 0 };
        if (setup_read(setup, &file, name, err) < 0)
            return -1;
        setup_scrub(setup, file.root, name);
        if (setup_settle(setup, name, file.root, NULL, err) < 0)
            return -1;
    }
    return 0;
}

/* Keeps the real tokens from entering by another way: a copied file, or a wide grant. */
static void guard_login_file(struct setup *setup)
{
    struct agent_launch *launch = setup->launch;
    struct agent_login *login = setup->login;
    setup_cover(setup, login->origin);

    struct error ignored;
    cleanup_json json_t *content = login_read(login, setup->places, &ignored);
    struct login_tokens tokens = login->format->tokens(content);
    login->exists = content != NULL;
    if (tokens.access)
        launch->note_secret(launch->context, login->name, tokens.access);
    if (tokens.refresh)
        launch->note_secret(launch->context, login->name, tokens.refresh);
}

/* The agent would offer to log in, which cannot work in a cell. */
static void mention_missing_login(struct setup *setup)
{
    const struct agent_login *login = setup->login;
    if (!login || login->exists || !login->hosts.count)
        return;
    POLICY_FOREACH (rule, &setup->launch->policy->credentials)
        if (policy_credential_covers(rule->credential, login->hosts.items[login->hosts.count - 1],
                                     NULL) &&
            grant_placeholder(setup, rule->text))
            return;
    say("%s is not logged in: log in outside riegel, or set %s", setup->name,
        member_text(setup->data, "key_variable"));
}

/* A grant such as --read ~ puts the host's folder where the agent's private one would be. */
static void place_folder(struct setup *setup)
{
    struct agent_launch *launch = setup->launch;
    cleanup_free char *usual = path_join(launch->places->home, setup->folder);
    if (launch->shows(launch->context, usual)) {
        launch->spare_home = INSIDE_DIR "/home";
        setup_set_variable(setup, "XDG_CACHE_HOME", INSIDE_DIR "/home/.cache");
    }
    if (launch->spare_home || setup->folder_moved) {
        cleanup_free char *inside = path_join(
            launch->spare_home ? launch->spare_home : launch->places->home, setup->folder);
        setup_set_variable(setup, member_text(setup->data, "folder_variable"), inside);
    }
}

int agent_prepare(struct agent_launch *launch, struct error *err)
{
    cleanup(setup_free) struct setup setup = {
        .name = launch->command->items[0],
        .places = launch->places,
        .launch = launch,
    };
    if (setup_begin(&setup, launch->command, 1, err) < 0)
        return -1;
    launch->variables = json_copy(member(setup.data, "switches"));
    launch->files = json_object();
    launch->binds = json_object();
    place_folder(&setup);

    const struct agent *agent = find_agent(setup.name);
    if (home_open(&setup.home, launch, setup.folder, err) < 0 || agent->survey(&setup, err) < 0)
        return -1;
    if (setup.login && setup.login->format)
        guard_login_file(&setup);
    /* A lock in a managed policy can drop the login, and the user's policy can replace it. */
    if (setup.login && !agent_login_confine(setup.login, launch->policy))
        agent_login_free(take_ptr(&setup.login));
    if (agent->furnish(&setup, err) < 0 || copy_plain_settings(&setup, err) < 0 ||
        copy_trees(&setup, err) < 0)
        return -1;
    mention_missing_login(&setup);
    for (size_t i = 0; i < setup.flags.count; i++)
        strv_add(&launch->args, setup.flags.items[i]);
    for (size_t i = 0; i < setup.args.count; i++)
        strv_add(&launch->args, setup.args.items[i]);
    launch->login = take_ptr(&setup.login);
    return home_save_ledger(&setup.home, err);
}

void agent_launch_free(struct agent_launch *launch)
{
    strv_free(&launch->args);
    strv_free(&launch->covered);
    json_decref(launch->variables);
    json_decref(launch->files);
    json_decref(launch->binds);
    agent_login_free(launch->login);
}
