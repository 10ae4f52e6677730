/* What inspection knows for the whole run, and how it asks the supervisor for more. */
#pragma once

#include "gateway/inspect/matcher.h"
#include "gateway/inspect/wire.h"
#include "policy/net.h"

struct place {
    char *host, *path; /* patterns; the path may be "" */
};

/* A credential. */
struct key {
    unsigned flags;
    char *name, *rule, *placeholder, *header;
    struct policy_credential *places; /* one for each place; only hosts and paths are set */
    size_t place_count;

    char *values[KEY_VALUES]; /* NULL until they have been read */
    int64_t expires;
    unsigned version; /* counts changes of the values */
    bool asked;       /* an answer is on its way */
    char *why, *hint; /* set if the latest answer was a failure */
};

struct secret {
    enum secret_kind kind;
    char *name, *value, *placeholder;
};

enum errand { ERRAND_OPEN, ERRAND_SENT, ERRAND_DONE };

struct inspector {
    struct event_base *events;
    const struct policy *policy;
    struct outbox outbox;

    bool ready; /* the supervisor has sent all that it knew at launch */
    bool has_tool_rules;
    enum errand load, search; /* INSPECT_NEED_SECRETS and INSPECT_NEED_SEARCH */
    struct key *keys[INSPECT_MAX_KEYS];
    size_t key_count;
    struct secret *secrets;
    size_t secret_count;
    struct matcher matcher;
    struct strv model_hosts;
    struct place *closed;
    size_t closed_count;
    const struct net_rule **mcp_servers; /* the rules for those that the agent is set up to use */
    size_t mcp_server_count;

    uint64_t used[INSPECT_LIMITS];
    bool limit_told[INSPECT_LIMITS];
    size_t held_bytes; /* of all bodies in memory */
};

extern struct inspector inspector;

/* Sends the request unless it has been sent, and returns whether its answer has come. */
bool inspector_errand_done(enum errand *errand, enum inspect_to_supervisor request);
/* Sets key->asked until the answer comes. */
void inspector_ask_value(struct key *key, bool rejected);

/* Whether so much more stays within a limit; the second also counts it. */
bool inspector_has_room(enum inspect_limit limit, uint64_t amount);
bool inspector_spend(enum inspect_limit limit, uint64_t amount);
