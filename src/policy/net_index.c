/* Files network rules by host and port, and within those by path. */
#include "policy/net_index.h"

#include "base/text.h"
#include "policy/keys.h"

struct bucket_key {
    uint16_t port;
    char wild;
    char host[HOST_SIZE];
};

static size_t make_key(struct bucket_key *key, bool wild, const char *host, uint16_t port)
{
    key->port = port;
    key->wild = (char)wild;
    text_copy(key->host, sizeof key->host, host);
    return offsetof(struct bucket_key, host) + strlen(key->host);
}

enum net_role net_role_of(const struct policy_rule *rule)
{
    if (rule->net->decision == POLICY_DENY)
        return rule->key->source == KEY_PRESET_ONLY ? ROLE_QUIET : ROLE_DENY;
    if (rule->net->decision == POLICY_ASK)
        return rule->only_tightens ? ROLE_TIGHTEN : ROLE_ASK;
    if (rule->only_tightens)
        return ROLE_NONE;
    enum policy_layer layer = rule->origin.layer;
    return layer == LAYER_GRANT ? ROLE_GRANT : layer == LAYER_ANSWER ? ROLE_ANSWER : ROLE_ALLOW;
}

static void file_by_path(struct sieve *sieve, const struct policy_rule *rule)
{
    const struct net_rule *net = rule->net;
    for (size_t i = 0; i < net->paths.count; i++) {
        sieve_add(sieve, net->paths.items[i], rule);
        if (!streq(net->paths.items[i], net->loose_paths.items[i]))
            sieve_add(sieve, net->loose_paths.items[i], rule);
    }
    for (size_t i = 0; i < net->git_repos.count; i++) {
        cleanup_free char *bare = xasprintf("/%s", net->git_repos.items[i]);
        cleanup_free char *suffixed = xasprintf("%s.git", bare);
        sieve_add(sieve, bare, rule);
        sieve_add(sieve, suffixed, rule);
    }
    bool beyond_git = !net->git || net->reads || net->methods.count || net->graphql;
    if ((beyond_git && !net->paths.count) || (net->git && !net->git_repos.count))
        sieve_add(sieve, "", rule);
}

static void keep_first(const struct policy_rule **slot, const struct policy_rule *rule)
{
    *slot = *slot ? *slot : rule;
}

static void add_at(struct map *index, const struct policy_rule *rule, uint16_t port)
{
    const struct net_rule *net = rule->net;
    bool wild = *net->host == '*';
    struct bucket_key key;
    size_t length = make_key(&key, wild, wild ? net->host + 1 : host_canonical(net->host), port);
    struct map_entry *entry = map_insert(index, &key, length);
    struct net_bucket *bucket = entry->value =
        entry->value ? entry->value : xcalloc(1, sizeof *bucket);
    enum net_role role = net_role_of(rule);
    keep_first(net_rule_is_whole(net) ? &bucket->whole[role] : &bucket->partial[role], rule);
    if (net->paths.count || net->git || net->graphql)
        keep_first(&bucket->with_paths[role], rule);
    bucket->marked |= net_rule_is_marked(net);
    if (net->model)
        keep_first(&bucket->model, rule);
    if (net_role_opens(role)) {
        bucket->protocol = net->protocol > bucket->protocol ? net->protocol : bucket->protocol;
        bucket->private |= net->private;
    }
    file_by_path(&bucket->rules, rule);
}

void net_index_add(struct map *index, const struct policy_rule *rule)
{
    const struct net_rule *net = rule->net;
    if (net->port || net->decision != POLICY_ALLOW) {
        add_at(index, rule, net->port);
        return;
    }
    add_at(index, rule, 443);
    if (net->protocol == NET_HTTP)
        add_at(index, rule, 80);
}

static void free_bucket(void *pointer)
{
    struct net_bucket *bucket = pointer;
    sieve_free(&bucket->rules);
    free(bucket);
}

void net_index_free(struct map *index)
{
    map_free_with(index, free_bucket);
}

static void collect(const struct map *index, bool wild, const char *host, uint16_t port,
                    struct net_buckets *found)
{
    const uint16_t ports[] = { port, 0 };
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
        struct bucket_key key;
        const struct map_entry *entry = map_find(index, &key, make_key(&key, wild, host, ports[i]));
        if (entry && found->count < NET_MAX_BUCKETS)
            found->items[found->count++] = entry->value;
    }
}

void net_index_find(const struct map *index, const char *host, uint16_t port,
                    struct net_buckets *found)
{
    found->count = 0;
    collect(index, false, host_canonical(host), port, found);
    for (const char *dot = strchr(host, '.'); dot; dot = strchr(dot + 1, '.'))
        collect(index, true, dot, port, found);
    if (host_matches("*", host))
        collect(index, true, "", port, found);
}
