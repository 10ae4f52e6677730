/* What every agent's set-up needs: a look at the host, and ways to fill the cell. */
#include "agent/setup.h"

#include "agent/secrets.h"
#include "base/embedded.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "policy/policy.h"

enum { HOOK_TIMEOUT_S = 10 };

const char *setup_variable(const struct setup *setup, const char *name)
{
    const json_t *set = member(setup->variables, name);
    const char *value = json_is_string(set) ? json_string_value(set) : getenv(name);
    return value && *value ? value : NULL;
}

bool setup_variable_is_on(const struct setup *setup, const char *name)
{
    static const char *const words[] = { "1", "true", "yes", "on" };
    const json_t *set = member(setup->variables, name);
    const char *value = setup_variable(setup, name);
    for (size_t i = 0; value && i < ARRAY_SIZE(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return json_is_true(set) || json_integer_value(set) == 1;
}

bool setup_has_flag(const struct setup *setup, const char *flag)
{
    size_t length = strlen(flag);
    for (size_t i = 0; i < setup->args.count && !streq(setup->args.items[i], "--"); i++) {
        const char *word = setup->args.items[i];
        if (starts_with(word, flag) && (word[length] == '\0' || word[length] == '='))
            return true;
    }
    return false;
}

char *setup_main_checkout(const struct setup *setup)
{
    const char *common = setup->places->git_common_dir;
    return common && streq(path_base(common), ".git") ? path_parent(common)
                                                      : xstrdup(setup->places->workspace);
}

bool setup_is_project(const struct setup *setup, const char *folder)
{
    cleanup_free char *main_checkout = setup_main_checkout(setup);
    return path_within(folder, setup->places->workspace) || streq(folder, main_checkout);
}

int setup_read(struct setup *setup, struct userfile *file, const char *name, struct error *err)
{
    cleanup_free char *path = path_clean(setup->host_folder, name);
    if (userfile_read(file, setup->places, path, err) < 0)
        return -1;
    cleanup_free char *advice = file->tainted ? taint_advice(path) : NULL;
    if (advice)
        setup_notice(setup, "a cell could have written '%s', so no host or key in it is used; %s",
                     path, advice);
    return 0;
}

int setup_read_drop_ins(struct setup *setup, const char *folder, json_t *merged, struct error *err)
{
    cleanup_strv struct strv paths = { 0 };
    cleanup_dir DIR *dir = opendir(folder);
    if (!dir && errno != ENOENT)
        return error_set(err, errno, "cannot read '%s'", folder);
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (entry->d_name[0] != '.' && ends_with(entry->d_name, ".json"))
            strv_push(&paths, path_join(folder, entry->d_name));
    strv_sort(&paths);
    for (size_t i = 0; i < paths.count; i++) {
        cleanup_userfile struct userfile file = { 0 };
        if (setup_read(setup, &file, paths.items[i], err) < 0)
            return -1;
        document_overlay(merged, file.tainted ? NULL : file.root, true);
    }
    return 0;
}

void setup_cover(struct setup *setup, const char *path)
{
    struct agent_launch *launch = setup->launch;
    cleanup_free char *real = launch ? userfile_resolve(setup->places, path) : NULL;
    if (real && launch->shows(launch->context, real))
        strv_add(&launch->covered, real);
}

void setup_notice(struct setup *setup, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    if (setup->launch && home_is_news(&setup->home, text))
        say("%s", text);
}

int setup_replace_sandbox(const struct setup *setup, const char *path, const char *key,
                          struct error *err)
{
    if (setup->launch->policy->has_managed)
        return 0;
    error_set(err, 0,
              "your organisation's settings (%s in '%s') demand %s's own sandbox, which cannot "
              "run inside a cell",
              key, path, setup->name);
    return error_hint(err, "ask your administrator for a managed policy, /etc/riegel/policy.json, "
                           "which then takes its place");
}

void setup_set_variable(struct setup *setup, const char *name, const char *value)
{
    json_object_set_new(setup->launch->variables, name, json_string_nocheck(value));
}

void setup_add_flag(struct setup *setup, const char *flag)
{
    if (!setup_has_flag(setup, flag))
        strv_add(&setup->flags, flag);
}

void setup_add_document(struct setup *setup, const char *path, json_t *document)
{
    cleanup_free char *text = document_format(path, document);
    json_object_set_new(setup->launch->files, path, json_string_nocheck(text));
}

char *setup_note(const char *before)
{
    return xasprintf("%s%s%s", before ? before : "", before && *before ? "\n\n" : "",
                     embedded_find("agents/note.md")->text);
}

void setup_add_hooks(const struct setup *setup, json_t *hooks, const char *const *events)
{
    for (; *events; events++)
        document_append(hooks, *events,
                        json_pack("{ss s[{ss ss+ si}]}", "matcher", ".*", "hooks", "type",
                                  "command", "command", INSIDE_PROGRAM " hook ", setup->name,
                                  "timeout", HOOK_TIMEOUT_S));
}

/* A placeholder looks like a token, and `env.pass` lets a variable in on purpose. */
static bool may_enter(void *context, const char *name, const char *value)
{
    const struct setup *setup = context;
    for (size_t i = 0; i < setup->placeholders.count; i++)
        if (ends_with(value, setup->placeholders.items[i]))
            return true;
    return name && policy_passes_env(setup->launch->policy, name);
}

void setup_scrub(struct setup *setup, json_t *document, const char *what)
{
    struct secret_scrub scrub = { .spares = may_enter, .context = setup };
    secret_scrub(&scrub, document);
    for (size_t i = 0; i < scrub.removed.count; i++) {
        const char *name = scrub.removed.items[i];
        if (!setup->launch->variable(setup->launch->context, name))
            setup_notice(setup,
                         "%s does not get its token %s; to give it a placeholder, export that "
                         "variable and add to your policy: \"credentials\": { \"%s\": { \"from\": "
                         "{ \"env\": \"%s\" }, \"hosts\": [\"HOST\"] } }",
                         what, name, name, name);
    }
    if (scrub.blanked)
        setup_notice(setup,
                     "%s has a token in a command or an address, which is withheld; move it to a "
                     "variable, and name that under \"credentials\" in your policy",
                     what);
    strv_free(&scrub.removed);
}

int setup_settle(struct setup *setup, const char *name, json_t *from_host,
                 void (*adjust)(void *context, json_t *document), struct error *err)
{
    cleanup_free char *path = path_join(setup->folder, name);
    return home_settle(&setup->home, path, from_host, adjust, setup, err);
}
