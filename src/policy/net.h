/* Decides about connections and requests. Nothing here does I/O, and rules for other hosts, paths
 * or repositories cost nothing. Hosts and paths must be normalised (policy/url.h). */
#pragma once

#include "policy/address.h"
#include "policy/policy.h"
#include "policy/url.h"

enum net_protocol { NET_HTTP, NET_TLS, NET_TCP };

/* An entry of network.allow, network.ask or network.deny. */
struct net_rule {
    enum policy_decision decision;
    char *host;    /* a host, "*.domain" or "*" */
    uint16_t port; /* 0: 443 and 80 in an allow rule, otherwise every port */
    enum net_protocol protocol;
    bool private;
    bool reads;                     /* "methods": "read" */
    struct strv methods;            /* in upper case */
    struct strv paths, loose_paths; /* the second as url_loosen_path gives them */
    bool git, git_delete;
    struct strv git_repos, git_push;
    bool graphql;
    struct strv mutations;
    /* Presets only. */
    struct strv git_except; /* "git": {"except": [refs that "push" does not cover]} */
    char *model;            /* "model": "NAME" marks a model API, even if a lock drops the rule */
    json_t *internal;       /* "internal": {anything} is likewise kept; or NULL */
};

/* Whether the rule covers everything on its host and port. */
bool net_rule_is_whole(const struct net_rule *net);

/* Git serves one repository as NAME, NAME.git, NAME/.git and NAME.git/.git; this leaves NAME.
 * Returns false if what is left still ends like one of them, or with a slash. */
bool net_repository_trim(char *name);

enum net_graphql { GRAPHQL_UNREAD, GRAPHQL_QUERY, GRAPHQL_MUTATION, GRAPHQL_INVALID };

struct net_request {
    const char *host;
    uint16_t port;
    const char *method; /* NULL to ask about the connection only */
    const char *path;
    const char *query; /* without "?"; may be NULL */
    bool has_body, upgrade;
    /* What the body holds, once a verdict has asked for it. */
    const char *ref; /* one ref of a push */
    bool deletes_ref;
    enum net_graphql graphql;
    const char *mutation; /* one top-level field of a mutation */
};

enum net_need {
    NET_NEEDS_NOTHING,
    NET_NEEDS_REFS,    /* a git push: ask again for each ref */
    NET_NEEDS_GRAPHQL, /* ask again for the query, or for each field of a mutation */
};

struct net_verdict {
    enum policy_decision decision;  /* POLICY_DENY for as long as something is needed */
    const struct policy_rule *rule; /* never NULL: network.otherwise, or a lock, if no rule fits */
    enum net_need needs;
    enum net_protocol protocol;      /* how to serve the connection */
    bool private_ok;                 /* for policy_check_address */
    bool is_read;                    /* --net-read would cover the request */
    bool quiet;                      /* denied by network.quiet: not worth showing as a denial */
    const struct policy_rule *model; /* the rule that marks the host as a model API, or NULL */
};

/* The connection, before any request: POLICY_ALLOW if some request could be allowed without asking.
 * With NET_HTTP, accept it whatever the decision if you want to explain, and judge each request;
 * that is also the time to ask. With NET_TLS or NET_TCP this verdict is the only one. */
struct net_verdict policy_check_host(const struct policy *policy, const char *host, uint16_t port);
struct net_verdict policy_check_request(const struct policy *policy,
                                        const struct net_request *request);

/* For a verdict other than allow: one sentence on why, and the `riegel ask ...` line to try, which
 * is NULL if asking cannot help. */
returns_memory char *net_verdict_why(const struct policy *policy, const struct net_request *request,
                                     const struct net_verdict *verdict);
must_check char *net_verdict_ask(const struct policy *policy, const struct net_request *request,
                                 const struct net_verdict *verdict);

/* The network.hosts entry for a name, or NULL. Sets *address if there is one. */
const struct policy_rule *policy_find_pin(const struct policy *policy, const char *host,
                                          struct address *address);
/* Whether the address that an allowed host led to may be used. Returns NULL, or why not as static
 * text. Knows about pins, and about deny rules that name an address. */
const char *policy_check_address(const struct policy *policy, const char *host, uint16_t port,
                                 const struct address *address, bool private_ok);

/* A port on the host's loopback, as raw TCP: allowed by network.forward, or else ask or deny. An
 * allow rule for "localhost:PORT" is not looked at: try policy_check_host too. */
struct net_verdict policy_check_forward(const struct policy *policy, uint16_t port);

/* Whether an allow rule with a "git" part names this host. */
bool policy_has_git_rule(const struct policy *policy, const char *host);
/* Whether network.proxy.bypass names the host. */
bool policy_bypasses_proxy(const struct policy *policy, const char *host);
/* Whether the credential may be sent to this host and path. A NULL path asks about the host. */
bool policy_credential_covers(const struct policy_credential *credential, const char *host,
                              const char *path);
