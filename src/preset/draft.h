/* A preset while it is being fitted to the user's tools. Only for src/preset. */
#pragma once

#include "base/inside.h"
#include "base/jsonc.h"
#include "policy/url.h"
#include "preset/preset.h"

#define SUPPLY_DIR INSIDE_DIR "/presets"

struct draft {
    const char *name;
    const struct preset_request *request;
    json_t *root;     /* starts as the preset's file */
    json_t *standard; /* for a registry: the rules of that file, which draft_allow_standard adds */
    struct strv read; /* the settings files that were looked for */
    bool saw_tainted; /* one of them was passed over, so the tool is not to be asked */
    unsigned token_count;
};

typedef int preset_fitter(struct draft *draft, struct error *err);
preset_fitter fit_npm, fit_pypi, fit_cargo, fit_go, fit_maven, fit_github_pr, fit_bedrock;

/* The user's variable; NULL if it is empty, or may have no say. */
const char *draft_getenv(const struct draft *draft, const char *name);
/* The variable's value if that is an absolute path, else `fallback` below the home. */
returns_memory char *draft_path(const struct draft *draft, const char *variable,
                                const char *fallback);
/* Whether the path exists, and no cell could have written it. If one could, this warns, and the
 * tool is no longer asked. */
bool draft_may_use(struct draft *draft, const char *path);
/* A settings file of the user's. NULL if it is missing, or if a cell could have written it. */
must_check char *draft_read(struct draft *draft, const char *path);
/* What a tool prints, run in "/" with only HOME, PATH and the variables in `extra`, which
 * ends with NULL. NULL if it cannot be asked. The answer is kept until the tool or its settings
 * change. */
must_check char *draft_ask_tool(struct draft *draft, const char *const *argv,
                                const char *const *extra);

void draft_warn(const struct draft *draft, const char *format, ...) printf_like(2, 3);
/* The object or list at a key such as "env.set", made if missing. */
json_t *draft_object(struct draft *draft, const char *key);
void draft_allow(struct draft *draft, json_t *rule);
void draft_setenv(struct draft *draft, const char *name, const char *value);
/* Appends to a file for the cell; a path that starts with "~/" lies in the private home. */
void draft_supply(struct draft *draft, const char *path, const char *format, ...) printf_like(3, 4);
/* Replaces each "$NAME" in the preset. The value must need no quoting in JSON. */
void draft_fill(struct draft *draft, const char *name, const char *value);

struct registry {
    struct url url;
    char *authority;       /* host:port */
    char *plain;           /* the URL without user, password, query and final slash */
    char *user, *password; /* from the URL, or NULL */
};

#define cleanup_registry cleanup(registry_free)
void registry_free(struct registry *registry);

/* Reads an http or https URL, and allows reading from its host. Warns about any other text. */
must_check bool draft_add_registry(struct draft *draft, const char *text,
                                   struct registry *registry);
void draft_allow_url(struct draft *draft, const char *text);
/* Adds the rules of the preset's file, which go with the tool's default registry. */
void draft_allow_standard(struct draft *draft);
/* Neither the settings nor the tool named a registry. */
void draft_warn_unknown(const struct draft *draft, const char *remedy);
/* Adds a credential for the registry's host, under `name` or, if that is NULL or taken, one of its
 * own. Returns the name. */
returns_memory char *draft_add_token(struct draft *draft, const struct registry *registry,
                                     const char *name, const char *secret);
/* Takes the login from the URL or from ~/.netrc, and gives the cell a netrc file for it. */
void draft_add_netrc_login(struct draft *draft, const struct registry *registry);

/* npm's has comments after values; Python's takes "key: value" too, and keys in any case. */
enum settings_dialect { SETTINGS_PLAIN, SETTINGS_NPM, SETTINGS_PYTHON };

/* Adds each "key = value" of a user's INI file to the object, as "section.key" within a section. */
void draft_read_settings(struct draft *draft, const char *path, enum settings_dialect dialect,
                         json_t *settings);
/* A setting that is not empty, or NULL. */
const char *settings_get(const json_t *settings, const char *key);
