/* What the files of the credentials part share. */
#pragma once

#include "credential/disguise.h"
#include "gateway/inspect/matcher.h"
#include "gateway/inspect/wire.h"
#include "run/credentials.h"

/* Lets a few things happen at once, and then one now and then. */
struct allowance {
    int64_t used_until_ms;
};

struct run_credential {
    struct run *run;
    uint32_t index;
    char *name, *placeholder;
    void (*read)(void *context, struct run_credential *credential, const char *rejected);
    void *context;

    char *values[KEY_VALUES];
    int64_t expires;
    bool reading;
    bool awaited;                /* the known secrets are complete only with this value */
    struct allowance rereads[2]; /* by whether the value was rejected */
};

struct known_secret {
    enum secret_kind kind;
    char *value;
    bool told; /* to the gateway */
};

struct run_credentials {
    struct outbox outbox;
    int channel_fd;
    char key[DISGUISE_KEY_SIZE]; /* empty until it is needed */
    struct run_credential **credentials;
    size_t credential_count;
    struct known_secret *secrets;
    size_t secret_count;
    struct matcher matcher;
    size_t matched_count; /* the secrets that the matcher holds */
    bool loading, loaded;
    bool limit_hit[INSPECT_LIMITS];
    bool failed; /* to add a credential; `failure` then refuses the run */
    struct error failure;

    struct map posts; /* by id */
    uint64_t last_post;
    struct source **sources;
    size_t source_count;
    struct tracked_search *search;
};

/* credentials.c */
/* Makes the state at its first use. */
struct run_credentials *credentials_of(struct run *run);
void credentials_send(struct run *run, enum inspect_to_gateway type, const struct buf *body);
/* `rule` names it in refusals. Returns NULL if it cannot be added, and the run is then refused. */
struct run_credential *credential_add(struct run *run, const struct credential_provider *provider,
                                      const char *rule, unsigned flags);
void credential_supply_all(struct run_credential *credential, const char *const values[KEY_VALUES],
                           int64_t expires);

/* credentials_secrets.c */
/* A gateway on another machine is told only the secrets that it is to send. */
bool gateway_is_local(const struct run *run);
/* A value that is known already keeps its name. The placeholder may be NULL. */
void secret_add(struct run *run, enum secret_kind kind, const char *name, const char *value,
                const char *placeholder);
const struct matcher *secrets_matcher(struct run *run);

/* credentials_sources.c: the policy's credentials */
/* Makes known secrets of the values that are at hand, before the command line is recorded. */
void sources_begin(struct run *run);
must_check int sources_prepare(struct run *run, struct error *err);
void sources_free(struct run *run);

/* credentials_git.c */
struct policy_rule;
void git_rewrite_remotes(struct run *run);
void git_offer_login(struct run *run, const struct policy_rule *credential,
                     const char *placeholder);

/* credentials_hidden.c: the values of hidden files */
/* Returns whether there are any hidden files. */
bool hidden_values_prepare(struct run *run);
void hidden_values_load(struct run *run);
void hidden_values_search(struct run *run);
void hidden_values_free(struct run *run);
/* Whether the file at this real path is hidden from the cell. */
bool hidden_values_cover(const struct run *run, const char *path);
