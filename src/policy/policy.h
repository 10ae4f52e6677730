/* The merged policy of a run: what every layer said, and where it said it.
 *
 * Ask it through policy/paths.h and policy/net.h; build it through cli/options.h. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/strv.h"

#include <jansson.h>

enum { POLICY_VERSION = 1, POLICY_MAX_PACKED = 64 << 20 };

/* In each of these, later is stricter. */
enum policy_decision { POLICY_ALLOW, POLICY_ASK, POLICY_DENY };
enum policy_mode { MODE_DIRECT, MODE_LIVE, MODE_STAGED, MODE_READ_ONLY };
enum policy_delete { DELETE_JOURNAL, DELETE_ASK, DELETE_DENY };
enum policy_secrets { SECRETS_ALLOW, SECRETS_LOG, SECRETS_REDACT, SECRETS_DENY };
enum policy_tier { TIER_NATIVE, TIER_CONTAINER, TIER_GVISOR, TIER_VM, TIER_KUBERNETES };

enum policy_sink { SINK_NONE, SINK_SYSLOG };

enum policy_layer {
    LAYER_DEFAULT,
    LAYER_MANAGED,
    LAYER_USER,
    LAYER_PROJECT,
    LAYER_FILE, /* --policy */
    LAYER_FLAG,
    LAYER_AGENT,  /* the preset that an agent's name adds */
    LAYER_ANSWER, /* mid-run: turns "ask" into "allow", and nothing else */
    LAYER_GRANT,  /* mid-run: also beats "otherwise": "deny" */
    POLICY_LAYERS
};

struct policy_origin {
    enum policy_layer layer;
    const char *file;   /* or NULL */
    unsigned line;      /* or 0 */
    const char *preset; /* the preset that was named there and brought the rule, or NULL */
};

enum credential_source {
    CREDENTIAL_ENV,
    CREDENTIAL_FILE,
    CREDENTIAL_COMMAND,
    CREDENTIAL_AWS,   /* "type": "aws" */
    CREDENTIAL_AGENT, /* presets only: "from": {"agent": WHERE}; its name is free text */
    CREDENTIAL_VALUE, /* presets only: "from": {"value": SECRET}; masked in JSON */
};

/* Test a request against `hosts` and `paths` with policy_credential_covers. */
struct policy_credential {
    enum credential_source source;
    char *from;          /* the variable, absolute file, place or secret; else NULL */
    struct strv command; /* CREDENTIAL_COMMAND */
    struct strv hosts;   /* normalised; never empty */
    struct strv paths;   /* empty for all */
    char *header;        /* in lower case; "authorization" unless given */
};

/* One entry of a list, one member of a map, or one single value. */
struct policy_rule {
    char *name; /* printable ASCII: "network.allow api.example.org", "network.otherwise" */
    struct policy_origin origin;
    /* The entry, or the member's name. Plain paths are absolute and clean (symlinks unresolved),
     * patterns are as written, hosts are normalised. */
    char *text;
    char *value;        /* env.set: the value. network.hosts: the address. Patterns: see paths.h */
    struct strv words;  /* commands.* */
    uint16_t port;      /* network.forward; network.publish: the cell's port */
    uint16_t host_port; /* network.publish */
    struct net_rule *net;
    struct policy_credential *credential;
    /* An ask rule from a layer that may not widen: it turns "allow" into "ask", but where the
     * outcome without it is "deny" (by `otherwise`), that stands. */
    bool only_tightens;

    /* For src/policy. */
    const struct policy_key *key;
    json_t *json;
    uint64_t number;
    uint64_t grant;
};

struct policy_list {
    struct policy_rule **items; /* NULL while empty; otherwise items[count] is NULL */
    size_t count;
    struct path_index *index; /* for src/policy */
};

/* The list must not change meanwhile. */
#define POLICY_FOREACH(rule, list) \
    for (const struct policy_rule *const *rule##_at = (const void *)(list)->items, *rule; \
         rule##_at && ((rule) = *rule##_at); rule##_at++)

struct policy_steering {
    struct policy_list deny, ask, allow;
    enum policy_decision otherwise;
};

/* Read-only outside src/policy. A limit of 0 is no limit. */
struct policy {
    char *workspace_dir, *home_dir; /* what patterns start from */
    bool has_managed;               /* a managed file exists */
    /* Real paths of policy files within files.write, which no cell may change. Not packed. */
    struct strv source_files;

    struct policy_list presets;
    enum policy_tier tier;
    const char *image; /* or NULL, as are the next */
    struct {
        const char *context, *namespace, *runtime_class, *riegel_image;
    } kubernetes;
    struct {
        enum policy_mode mode;
        struct policy_list protect, unprotect;
        enum policy_delete delete;
    } workspace;
    struct {
        struct policy_list read, write, hide, unhide;
    } files;
    struct {
        struct policy_list pass, set; /* see policy_passes_env */
    } env;
    struct {
        bool sign;
    } git;
    struct {
        struct policy_list allow, ask, deny;
        struct policy_list
            quiet; /* presets only: denied unasked and unannounced, if no rule fits */
        enum policy_decision otherwise;
        enum policy_secrets secrets;
        bool public_addresses; /* the stub resolver answers with addresses that look public */
        bool publish_auto;     /* "auto" is not among the entries of `publish` */
        struct policy_list hosts, ca, forward, publish, sockets;
        struct {
            const char *url; /* NULL if unset; "" for none, whatever the environment says */
            struct policy_list bypass;
        } proxy;
    } network;
    struct policy_list credentials; /* text: the variable in the cell */
    struct {
        enum policy_decision web_search, web_fetch, remote_mcp;
    } model;
    struct policy_steering commands, tools;
    struct {
        bool unattended;
        uint64_t timeout_ms;
        struct strv approver;
        const char *guidance; /* or NULL */
    } ask;
    struct {
        uint64_t time_ms, memory_bytes, millicpus, processes, model_requests, upload_bytes;
    } limits;
    struct {
        uint64_t keep_ms, max_bytes;
        enum policy_sink sink;
    } record;
    struct {
        struct policy_list accept; /* text: a probe's id; value: why it may stay open */
    } verify;
    /* Presets only: settings files for the cell's tools. text: "PRESET:PATH"; value: the content,
     * in which {{NAME}} stands for a credential's placeholder. */
    struct policy_list supplies;
    struct policy_list lock, tiers;

    struct policy_store *store; /* for src/policy */
};

#define cleanup_policy cleanup(policy_free_pointer)

/* The defaults. */
must_check struct policy *policy_new(const char *workspace_dir, const char *home_dir);
void policy_free(struct policy *policy);
void policy_free_pointer(struct policy **policy);

/* The rule behind a single value, such as "workspace.mode". NULL only for a key that has no default
 * and was not set. */
const struct policy_rule *policy_setting(const struct policy *policy, const char *key);
/* The `lock` entry that covers a key, such as "network.proxy.url", or NULL. Whoever widens a run
 * from outside the policy (the environment, an ask) must look here first. */
const struct policy_rule *policy_lock_on(const struct policy *policy, const char *key);
/* The env.pass entry that matches a variable's name, or NULL. */
const struct policy_rule *policy_passes_env(const struct policy *policy, const char *name);

const char *policy_decision_name(enum policy_decision decision);
const char *policy_mode_name(enum policy_mode mode);
const char *policy_tier_name(enum policy_tier tier);
const char *policy_layer_name(enum policy_layer layer);
/* Such as "/home/u/.config/riegel/policy.json:4", "command line" or "preset npm, command line". */
returns_memory char *policy_origin_text(const struct policy_origin *origin);

/* {"version", "hash", "policy": {in the file format}, "origins": [{"key", "value", "rule", "layer",
 * "file", "line", "preset"}]}. Secrets are masked. Returns a new reference. */
must_check json_t *policy_to_json(const struct policy *policy);
/* Depends on what the policy says, not on order, origin or secrets. */
struct digest policy_hash(const struct policy *policy);

enum policy_section {
    POLICY_FILES = 1,       /* workspace, files */
    POLICY_NETWORK = 2,     /* network, model, limits; may hold a proxy's password */
    POLICY_CREDENTIALS = 4, /* may hold secrets */
    POLICY_STEERING = 8,    /* commands, tools */
    POLICY_REST = 16,
    POLICY_WHOLE = 31,
};

/* For another process. Sections that are left out arrive as their defaults; `lock` always goes. */
void policy_pack(const struct policy *policy, unsigned sections, struct buf *out);
must_check struct policy *policy_unpack(struct cursor *in, struct error *err);
/* The same through a sealed memory file. Reading borrows fd and ignores its position. */
must_check int policy_pack_file(const struct policy *policy, unsigned sections, struct error *err);
must_check struct policy *policy_unpack_file(int fd, struct error *err);

/* What can be added to a run that is going on. */
enum grant_kind {
    GRANT_READ,
    GRANT_NET,
    GRANT_NET_READ,
    GRANT_FORWARD,
    GRANT_PUBLISH,
    GRANT_KINDS
};

struct policy_grant {
    enum grant_kind kind;
    const char *value; /* as typed after the flag; a path must be absolute */
};

/* "read", "net", "net-read", "forward" or "publish". */
const char *policy_grant_flag(enum grant_kind kind);
/* Fails, saying why, if the value is malformed or a deny rule, files.hide or a lock forbids it.
 * `layer` is LAYER_ANSWER or LAYER_GRANT. */
must_check int policy_grant_check(const struct policy *policy, const struct policy_grant *grant,
                                  enum policy_layer layer, struct error *err);
/* Only whether the value is well formed. */
must_check int policy_grant_check_form(const struct policy_grant *grant, struct error *err);
/* Checks and adds it under an id of the caller's choice, not 0; several may share one. Each process
 * that holds a copy of the policy makes the same call. Returns the new rule, or NULL. */
must_check const struct policy_rule *policy_grant_add(struct policy *policy,
                                                      const struct policy_grant *grant,
                                                      enum policy_layer layer, uint64_t id,
                                                      struct error *err);
/* Takes back all that has this id. Pointers to rules stay valid until policy_free. */
void policy_grant_remove(struct policy *policy, uint64_t id);
