/* Files network rules by host and port, and within those by path. Only for src/policy. */
#pragma once

#include "policy/net.h"
#include "policy/sieve.h"

/* What a rule does when it matches. */
enum net_role {
    ROLE_DENY,
    ROLE_ASK,
    ROLE_TIGHTEN, /* an ask rule that only_tightens */
    ROLE_ALLOW,
    ROLE_GRANT,
    ROLE_ANSWER,
    ROLE_QUIET,
    ROLE_NONE, /* an allow rule that a lock dropped, kept for its mark */
    NET_ROLES
};

/* Whether a preset wants the gateway to look into the host's requests. */
static inline bool net_rule_is_marked(const struct net_rule *net)
{
    return net->model || net->internal;
}

enum net_role net_role_of(const struct policy_rule *rule);

/* Whether the rule has a say on the protocol and on private addresses. */
static inline bool net_role_opens(enum net_role role)
{
    return role == ROLE_ALLOW || role == ROLE_ASK || role == ROLE_GRANT;
}

/* The rules that share a host pattern and a port. */
struct net_bucket {
    /* The first of each role that covers the whole host, that does not, and that names paths. */
    const struct policy_rule *whole[NET_ROLES], *partial[NET_ROLES], *with_paths[NET_ROLES];
    const struct policy_rule *model;
    enum net_protocol protocol; /* the rawest that is allowed or may be asked for */
    bool private, marked;
    struct sieve rules;
};

enum { NET_MAX_BUCKETS = HOST_SIZE + 4 };

/* The most specific first. */
struct net_buckets {
    const struct net_bucket *items[NET_MAX_BUCKETS];
    size_t count;
};

void net_index_add(struct map *index, const struct policy_rule *rule);
void net_index_free(struct map *index);
void net_index_find(const struct map *index, const char *host, uint16_t port,
                    struct net_buckets *found);

/* A request, with what its path says worked out once. */
struct net_facts {
    const struct net_request *request;
    char *loose;        /* see url_loosen_path */
    char *loose_folder; /* the same with a final slash */
    enum { GIT_NONE, GIT_FETCH, GIT_PUSH_OFFER, GIT_PUSH } git;
    char *repository;
    bool exact_git;   /* spelled just as git would */
    bool read_method; /* GET, HEAD or OPTIONS */
    bool plain_read;  /* that, with no body or upgrade */
    bool graphql_path;
};

void net_facts_gather(struct net_facts *facts, const struct net_request *request);
void net_facts_free(struct net_facts *facts);

/* Stands for the refusal of link-local, metadata and reserved addresses. */
extern const struct policy_rule net_address_rule;

enum net_match { MATCH_NO, MATCH_DEPENDS /* on the body */, MATCH_YES };

/* Where a request can be read in several ways, a rule that allows must fit them all, and one that
 * refuses or asks need fit only one. */
enum net_match net_rule_match(const struct net_rule *net, const struct net_facts *facts);
/* Whether "methods": "read" covers the request. */
enum net_match net_is_read(const struct net_facts *facts);
