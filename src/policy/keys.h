/* The table of policy keys. Reading, merging, packing, showing and editing all go by it. */
#pragma once

#include "policy/policy.h"

enum key_shape { KEY_SINGLE, KEY_LIST, KEY_MAP };

/* The type of a single value, of a list's entries, or of a map's members. */
enum key_type {
    TYPE_VERSION,
    TYPE_CHOICE,
    TYPE_BOOL,
    TYPE_DURATION,
    TYPE_SIZE,
    TYPE_COUNT,
    TYPE_CPUS,
    TYPE_TEXT,
    TYPE_NAME, /* one word that goes on another program's command line */
    TYPE_ARGV,
    TYPE_PROXY,
    TYPE_PATTERN,
    TYPE_PATH,
    TYPE_VARIABLES, /* a variable's name, perhaps with wildcards */
    TYPE_SETTING,   /* a variable's value */
    TYPE_NET_RULE,
    TYPE_HOST,
    TYPE_PIN,
    TYPE_PORT,
    TYPE_PUBLISH,
    TYPE_CREDENTIAL,
    TYPE_COMMAND,
    TYPE_TOOL,
    TYPE_PRESET,
    TYPE_KEY,
    TYPE_SUPPLY,
    TYPE_REASON,
    KEY_TYPES
};

/* What setting a key does to a run. */
enum key_effect {
    KEY_WIDENS,    /* or, for a single value, has no order */
    KEY_RESTRICTS, /* an entry can only take away */
    KEY_ASKS,      /* stricter than allow, but looser than deny */
    KEY_HIGHER_IS_STRICTER,
    KEY_LOWER_IS_STRICTER,
};

enum key_source { KEY_ANYWHERE, KEY_MANAGED_ONLY, KEY_PRESET_ONLY };

struct policy_key {
    const char *name;
    size_t offset; /* of its field in struct policy; 0 if it has none */
    enum key_shape shape;
    enum key_type type;
    enum policy_section section;
    const char *help;
    enum key_effect effect;
    const char *const *choices; /* ends with NULL */
    const char *fallback;       /* the default, as it would follow --set; or NULL */
    enum key_source source;
};

/* Ends with a row whose name is NULL. */
extern const struct policy_key policy_keys[];

const struct policy_key *policy_key_find(const char *name);
/* Whether keys lie below this name, as they do below "network" and "network.proxy". */
bool policy_key_is_section(const char *name);
/* Whether `name` is `section` or lies below it. */
bool policy_key_within(const char *name, const char *section);
/* Fails with "unknown key" and the nearest right spelling. */
int policy_key_unknown(const char *name, struct error *err);

/* The list of a KEY_LIST or KEY_MAP. */
const struct policy_list *policy_key_list(const struct policy *policy,
                                          const struct policy_key *key);

/* The value that text from a command line stands for, as a new reference. */
must_check json_t *policy_key_value(const struct policy_key *key, const char *text,
                                    struct error *err);
/* The policy that "KEY=TEXT" stands for. KEY may also be a section, or go on to a map's member. */
must_check json_t *policy_assignment(const char *name, const char *text, struct error *err);
/* The object within `document` that holds the key, made if missing, and the key's name in it. */
json_t *policy_key_parent(json_t *document, const char *name, const char **last);
