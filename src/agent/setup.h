/* What is known of one agent on this machine. For src/agent only.
 *
 * An agent's `survey` reads the user's settings twice: first to compute the preset, and again at
 * launch, once the policy is merged and each credential has its placeholder. Only then does its
 * `furnish` follow. The same code thus asks for a credential and puts its placeholder in place. */
#pragma once

#include "agent/agent.h"
#include "agent/document.h"
#include "agent/home.h"
#include "agent/userfile.h"
#include "policy/url.h"

struct setup {
    const char *name;
    const struct places *places;
    struct strv args;  /* the user's words */
    struct strv flags; /* riegel's, which go before them */
    bool defaults_only;
    struct agent_launch *launch; /* NULL while only the preset is wanted */

    json_t *data;      /* presets/agents/NAME.json */
    char *host_folder; /* the agent's own folder on the host */
    char *folder;      /* the same inside, relative to the home */
    bool folder_moved; /* a variable names it, inside as well */
    json_t *variables; /* from the user's settings; they beat the environment */
    json_t *documents; /* what `survey` keeps for `furnish`, by any name */
    json_t *preset;
    struct agent_login *login;
    struct strv placeholders;
    struct home home; /* open from the second survey on */
};

struct agent {
    const char *name;
    int (*survey)(struct setup *setup, struct error *err);
    int (*furnish)(struct setup *setup, struct error *err);
};

extern const struct agent agent_claude, agent_codex, agent_copilot;

/* setup.c: looking at the host, and filling the cell. */

/* The user's variable, or NULL if it is unset or empty. */
const char *setup_variable(const struct setup *setup, const char *name);
bool setup_variable_is_on(const struct setup *setup, const char *name);
/* Whether the user gave the agent this flag, alone or with "=VALUE". */
bool setup_has_flag(const struct setup *setup, const char *flag);
/* Whether the folder belongs to this project: the workspace, or the repository's main checkout. */
bool setup_is_project(const struct setup *setup, const char *folder);
/* The repository's main checkout, or the workspace. */
returns_memory char *setup_main_checkout(const struct setup *setup);
/* Reads a file in the agent's folder on the host, or at an absolute path. */
must_check int setup_read(struct setup *setup, struct userfile *file, const char *name,
                          struct error *err);
/* Lays each *.json file of the folder over `merged`, in the order of their names. */
must_check int setup_read_drop_ins(struct setup *setup, const char *folder, json_t *merged,
                                   struct error *err);
/* At launch, keeps a file of the host's that holds a token from showing through a wide grant. */
void setup_cover(struct setup *setup, const char *path);
/* At launch, tells the user something once for each repository. */
void setup_notice(struct setup *setup, const char *format, ...) printf_like(2, 3);
/* For an organisation's file that demands the agent's inner sandbox: fails, unless a managed policy
 * shows that the organisation has put riegel in its place. */
must_check int setup_replace_sandbox(const struct setup *setup, const char *path, const char *key,
                                     struct error *err);

/* The rest is for `furnish`. */
void setup_set_variable(struct setup *setup, const char *name, const char *value);
/* Adds a flag, unless the user gave it. */
void setup_add_flag(struct setup *setup, const char *flag);
void setup_add_document(struct setup *setup, const char *path, json_t *document);
/* The text that tells the agent where it is, after `before`, which may be NULL. */
returns_memory char *setup_note(const char *before);
/* Adds riegel's hook to a "hooks" object of Claude Code's or Codex's. `events` ends with NULL. */
void setup_add_hooks(const struct setup *setup, json_t *hooks, const char *const *events);
/* Takes the tokens out of a document, and says so. `what` names it for the user. */
void setup_scrub(struct setup *setup, json_t *document, const char *what);
/* home_settle for a file in the agent's folder, with the setup as the context of `adjust`. */
must_check int setup_settle(struct setup *setup, const char *name, json_t *from_host,
                            void (*adjust)(void *context, json_t *document), struct error *err);

/* grants.c: what goes into the preset. */

/* Appends a rule to network.allow, and returns it, borrowed. Borrows `paths`, which may be NULL. */
json_t *grant_host(struct setup *setup, const char *host, json_t *paths);
void grant_quiet(struct setup *setup, json_t *rule);
void grant_variable(struct setup *setup, const char *name, const char *value);

/* Where a model, or an MCP server, is. */
struct endpoint {
    char host[HOST_SIZE];
    char authority[HOST_SIZE + 8];
    char path[1024]; /* as a pattern, without a final slash */
    bool is_custom;
};

/* `origin` names the setting, for an error. */
must_check int endpoint_parse(struct endpoint *endpoint, const char *url, const char *origin,
                              struct error *err);
/* Allows the agent's model paths below the URL `custom`, or, if that is NULL, below `usual`. */
must_check int grant_model(struct setup *setup, struct endpoint *endpoint, const char *usual,
                           const char *custom, const char *origin, struct error *err);
/* Allows reading the account's details at the vendor. */
void grant_account(struct setup *setup);
/* Makes setup->login a credential for these paths, or for the endpoint's model paths. */
void grant_login(struct setup *setup, const char *host, json_t *paths);
void grant_login_to_model(struct setup *setup, const struct endpoint *endpoint);

/* Each asks for a credential whose placeholder is then in the variable `name`. */

/* From the user's variable of that name. Returns false, and does nothing, if that is unset. */
bool grant_key(struct setup *setup, const char *name, const char *host, const char *header);
void grant_secret(struct setup *setup, const char *name, const char *value, const char *host,
                  const char *header);
/* From what the user's shell text prints. */
must_check int grant_key_command(struct setup *setup, const char *name, const char *command,
                                 const char *host, const char *header, struct error *err);
/* The placeholder, or NULL before launch or if the policy has dropped the credential. */
const char *grant_placeholder(struct setup *setup, const char *name);

/* Asks for a credential for each token in an object of headers, and at launch puts its placeholder
 * in. `owner` keeps the credentials' names apart. */
void grant_headers(struct setup *setup, json_t *headers, const char *owner, const char *host);
/* The same for a variable that holds "Name: value" lines. */
void grant_header_lines(struct setup *setup, const char *variable, const char *host);

/* mcp.c: the user's MCP servers, as an object by name in any of the agents' formats. */

/* Grants what the HTTP servers need, and at launch makes all fit for the cell. */
void mcp_survey(struct setup *setup, json_t *servers, bool tainted);
/* Puts each stdio server behind `riegel mcp`, unless it is there already. */
void mcp_wrap(json_t *servers);

/* history.c: copies this project's conversations in. */

must_check int history_copy_claude(struct setup *setup, struct error *err);
must_check int history_copy_codex(struct setup *setup, struct error *err);
must_check int history_copy_copilot(struct setup *setup, struct error *err);

/* copilot_cache.c: shows the host's unpacked copy of Copilot. */

must_check int copilot_share_cache(struct setup *setup, struct error *err);
