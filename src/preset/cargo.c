/* Fits the cargo preset to ~/.cargo/config.toml. */
#include "base/fs.h"
#include "base/text.h"
#include "base/toml.h"
#include "preset/draft.h"

#include <ctype.h>

/* Cargo looks in every folder above the project, and a source cannot be replaced by a variable. */
#define CONFIG "/.cargo/config.toml"
#define SPARSE "sparse+"

enum { MAX_REPLACEMENTS = 8 };

static json_t *read_toml(struct draft *draft, const char *name)
{
    cleanup_free char *folder = draft_path(draft, "CARGO_HOME", ".cargo");
    cleanup_free char *path = xasprintf("%s/%s", folder, name);
    if (access(path, F_OK) < 0) {
        free(path);
        path = xasprintf("%s/%s.toml", folder, name);
    }
    cleanup_free char *text = draft_read(draft, path);
    struct error err;
    json_t *root = text ? toml_parse(path, cursor_of(text, strlen(text)), &err) : NULL;
    /* The parser's words are not repeated: they may quote a token. */
    if (text && !root)
        draft_warn(draft, "'%s' is passed over, because it is not valid TOML", path);
    return root;
}

static const char *setting(const json_t *root, const char *table, const char *name, const char *key)
{
    return json_string_value(
        json_object_get(json_object_get(json_object_get(root, table), name), key));
}

static char *variable_of(const char *name, const char *ending)
{
    char *variable = xasprintf("CARGO_REGISTRIES_%s_%s", name, ending);
    for (char *at = variable; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
    return variable;
}

static bool is_plain_name(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '-' || *at == '_')
        at++;
    return *name && !*at;
}

/* Allows the index, and writes it into the cell's settings as `key` of [table.name]. */
static bool add_index(struct draft *draft, const char *table, const char *name, const char *key,
                      const char *index, struct registry *registry)
{
    bool sparse = starts_with(index, SPARSE);
    if (!is_plain_name(name) ||
        !draft_add_registry(draft, index + (sparse ? strlen(SPARSE) : 0), registry))
        return false;
    draft_supply(draft, CONFIG, "[%s.%s]\n%s = \"%s%s%s\"\n", table, name, key,
                 sparse ? SPARSE : "", registry->plain, sparse ? "/" : "");
    return true;
}

/* The token for the default registry is only good for publishing, so it stays outside altogether.
 */
static void add_named_registries(struct draft *draft, json_t *config)
{
    json_t *registries = json_object_get(config, "registries");
    cleanup_json json_t *logins = registries ? read_toml(draft, "credentials") : NULL;
    for (void *it = json_object_iter(registries); it; it = json_object_iter_next(registries, it)) {
        const char *name = json_object_iter_key(it);
        const char *index = setting(config, "registries", name, "index");
        cleanup_registry struct registry registry = { 0 };
        if (!index || !add_index(draft, "registries", name, "index", index, &registry))
            continue;
        cleanup_free char *variable = variable_of(name, "TOKEN");
        const char *token = draft_getenv(draft, variable);
        token = token ? token : setting(logins, "registries", name, "token");
        token = token ? token : setting(config, "registries", name, "token");
        if (!token)
            continue;
        free(draft_add_token(draft, &registry, variable, token));
        draft_supply(draft, CONFIG, "credential-provider = \"cargo:token\"\n");
    }
}

/* Cargo cannot print its default. But it keeps each index that it has used in a folder named
 * HOST-HASH, with a file that says where the downloads are. */
static void add_used_registries(struct draft *draft)
{
    cleanup_free char *home = draft_path(draft, "CARGO_HOME", ".cargo");
    cleanup_free char *indexes = xasprintf("%s/registry/index", home);
    bool usable = draft_may_use(draft, indexes);
    cleanup_dir DIR *dir = usable ? opendir(indexes) : NULL;
    bool found = false;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *path = xasprintf("%s/%s/config.json", indexes, entry->d_name);
        cleanup_free char *text = draft_read(draft, path);
        cleanup_json json_t *config = text ? json_loads(text, 0, NULL) : NULL;
        const char *downloads = json_string_value(json_object_get(config, "dl"));
        const char *dash = strrchr(entry->d_name, '-');
        if (!downloads || !dash)
            continue;
        cleanup_free char *index =
            xasprintf("https://%.*s", (int)(dash - entry->d_name), entry->d_name);
        cleanup_free char *before_markers = xstrndup(downloads, strcspn(downloads, "{"));
        draft_allow_url(draft, index);
        draft_allow_url(draft, before_markers);
        found = true;
    }
    if (!found)
        draft_warn_unknown(draft, "run 'cargo fetch' once outside a cell (cargo 1.70 or later)");
}

int fit_cargo(struct draft *draft, struct error *err)
{
    (void)err;
    cleanup_json json_t *config = read_toml(draft, "config");
    add_named_registries(draft, config);
    const char *name = "crates-io";
    for (int i = 0; i < MAX_REPLACEMENTS && setting(config, "source", name, "replace-with"); i++)
        name = setting(config, "source", name, "replace-with");
    const char *index = setting(config, "source", name, "registry");
    cleanup_registry struct registry registry = { 0 };
    bool replaced = !streq(name, "crates-io") &&
                    (index ? add_index(draft, "source", name, "registry", index, &registry)
                           : is_plain_name(name) && setting(config, "registries", name, "index"));
    if (replaced)
        draft_supply(draft, CONFIG, "[source.crates-io]\nreplace-with = \"%s\"\n", name);
    else
        add_used_registries(draft);
    return 0;
}
