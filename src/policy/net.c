/* Decides about connections and requests. */
#include "policy/net.h"

#include "base/text.h"
#include "policy/net_index.h"
#include "policy/store.h"

const struct policy_rule net_address_rule = { .name = "built-in address rule", .text = "" };

/* For each role, a rule that fits. */
struct findings {
    const struct policy_rule *rule[NET_ROLES];
    bool depends[NET_ROLES];
    bool private;
    const struct net_facts *facts;
};

static struct net_verdict verdict_of(enum policy_decision decision, const struct policy_rule *rule)
{
    return (struct net_verdict){ .decision = decision, .rule = rule };
}

/* A question leads to a wider run, so under a lock none is put. */
static struct net_verdict fall_back(const struct policy *policy, const char *key)
{
    const struct policy_rule *lock = policy_lock_on(policy, key);
    if (lock && policy->network.otherwise == POLICY_ASK)
        return verdict_of(POLICY_DENY, lock);
    return verdict_of(policy->network.otherwise, policy_setting(policy, "network.otherwise"));
}

static struct net_verdict decide(const struct policy *policy, const struct findings *found,
                                 const char *key)
{
    const struct policy_rule *const *rule = found->rule;
    if (rule[ROLE_DENY])
        return verdict_of(POLICY_DENY, rule[ROLE_DENY]);
    if (rule[ROLE_GRANT])
        return verdict_of(POLICY_ALLOW, rule[ROLE_GRANT]);
    struct net_verdict verdict = rule[ROLE_ASK]     ? verdict_of(POLICY_ASK, rule[ROLE_ASK])
                                 : rule[ROLE_ALLOW] ? verdict_of(POLICY_ALLOW, rule[ROLE_ALLOW])
                                                    : fall_back(policy, key);
    if (rule[ROLE_TIGHTEN] && verdict.decision != POLICY_DENY)
        verdict = verdict_of(POLICY_ASK, rule[ROLE_TIGHTEN]);
    if (rule[ROLE_ANSWER] && verdict.decision == POLICY_ASK)
        return verdict_of(POLICY_ALLOW, rule[ROLE_ANSWER]);
    if (rule[ROLE_QUIET] && !rule[ROLE_ASK] && !rule[ROLE_ALLOW])
        return (struct net_verdict){ POLICY_DENY, rule[ROLE_QUIET], .quiet = true };
    return verdict;
}

const struct policy_rule *policy_find_pin(const struct policy *policy, const char *host,
                                          struct address *address)
{
    if (!policy->network.hosts.count)
        return NULL;
    const struct policy_rule *pin =
        policy_member(policy, policy->network.hosts.items[0]->key, host);
    return pin && address_parse(pin->value, address) ? pin : NULL;
}

/* A deny rule for an address also holds for the names that lead to it. */
static const struct policy_rule *address_denial(const struct policy *policy,
                                                const struct address *address, uint16_t port)
{
    if (address_classify(address) >= ADDRESS_LINK_LOCAL)
        return &net_address_rule;
    char text[ADDRESS_TEXT_SIZE];
    address_format(address, text);
    struct net_buckets buckets;
    net_index_find(&policy->store->net, text, port, &buckets);
    for (size_t i = 0; i < buckets.count; i++)
        if (buckets.items[i]->whole[ROLE_DENY])
            return buckets.items[i]->whole[ROLE_DENY];
    return NULL;
}

/* Adds what holds for the whole connection. */
static void complete(const struct policy *policy, const char *host, uint16_t port,
                     const struct net_buckets *buckets, struct net_verdict *verdict)
{
    struct address address;
    bool literal = address_parse(host, &address);
    const struct policy_rule *denial = literal || policy_find_pin(policy, host, &address)
                                           ? address_denial(policy, &address, port)
                                           : NULL;
    if (denial)
        *verdict = verdict_of(POLICY_DENY, denial);
    /* Whoever allows an address, or localhost, knows where it leads. */
    verdict->private_ok |= literal || streq(host, "localhost");
    bool must_look = false;
    for (size_t i = 0; i < buckets->count; i++) {
        const struct net_bucket *bucket = buckets->items[i];
        verdict->model = verdict->model ? verdict->model : bucket->model;
        if (bucket->protocol > verdict->protocol)
            verdict->protocol = bucket->protocol;
        must_look |= bucket->marked || bucket->partial[ROLE_DENY] || bucket->partial[ROLE_ASK] ||
                     bucket->partial[ROLE_TIGHTEN];
    }
    /* A raw stream would carry past these rules what they forbid. */
    if (must_look)
        verdict->protocol = NET_HTTP;
}

static bool opens_part(const struct net_bucket *bucket, enum net_role role)
{
    return role != ROLE_DENY && role != ROLE_TIGHTEN && role != ROLE_QUIET && bucket->partial[role];
}

struct net_verdict policy_check_host(const struct policy *policy, const char *host, uint16_t port)
{
    struct net_buckets buckets;
    net_index_find(&policy->store->net, host, port, &buckets);
    struct findings whole = { 0 };
    struct findings hopeful = { 0 };
    for (size_t i = buckets.count; i-- > 0;) {
        const struct net_bucket *bucket = buckets.items[i];
        whole.private |= bucket->private;
        for (enum net_role role = 0; role < NET_ROLES; role++) {
            if (opens_part(bucket, role))
                hopeful.rule[role] = bucket->partial[role];
            if (bucket->whole[role])
                hopeful.rule[role] = whole.rule[role] = bucket->whole[role];
        }
    }
    /* A question about some requests leaves the others allowed. */
    if (hopeful.rule[ROLE_ALLOW])
        hopeful.rule[ROLE_ASK] = whole.rule[ROLE_ASK];
    struct net_verdict verdict = decide(policy, &hopeful, "network.allow");
    complete(policy, host, port, &buckets, &verdict);
    if (verdict.protocol != NET_HTTP) {
        /* Rules and answers about some requests do not open a raw stream. */
        verdict = decide(policy, &whole, "network.allow");
        complete(policy, host, port, &buckets, &verdict);
    }
    verdict.private_ok |= whole.private;
    return verdict;
}

static bool try_rule(void *context, const void *value)
{
    struct findings *found = context;
    const struct policy_rule *rule = value;
    enum net_role role = net_role_of(rule);
    enum net_match match = net_rule_match(rule->net, found->facts);
    found->depends[role] |= match == MATCH_DEPENDS;
    if (match == MATCH_YES && !found->rule[role])
        found->rule[role] = rule;
    found->private |= match == MATCH_YES && rule->net->private && net_role_opens(role);
    return false;
}

static void search(const struct net_bucket *bucket, struct findings *found)
{
    const struct net_facts *facts = found->facts;
    const char *path = facts->request->path;
    /* A sieve also visits what matches a parent, so the longest spelling stands for the others. */
    if (facts->loose)
        sieve_visit(&bucket->rules, facts->loose_folder, try_rule, found);
    if (!facts->loose || !starts_with(facts->loose_folder, path))
        sieve_visit(&bucket->rules, path, try_rule, found);
    for (enum net_role role = ROLE_DENY; !facts->loose && role <= ROLE_TIGHTEN; role++)
        if (!found->rule[role])
            found->rule[role] = bucket->with_paths[role];
}

static enum net_need body_needed(const struct findings *found, enum policy_decision decision)
{
    const bool *depends = found->depends;
    bool may_worsen = depends[ROLE_DENY] || depends[ROLE_ASK] || depends[ROLE_TIGHTEN];
    bool may_improve = decision != POLICY_ALLOW &&
                       (depends[ROLE_ALLOW] || depends[ROLE_GRANT] || depends[ROLE_ANSWER]);
    /* Even a push that is sure to fail is read, so that git can show the reason at each ref. */
    if (found->facts->git == GIT_PUSH && !found->facts->request->ref &&
        (may_worsen || (decision != POLICY_ALLOW && found->facts->exact_git)))
        return NET_NEEDS_REFS;
    return !found->rule[ROLE_DENY] && (may_worsen || may_improve) ? NET_NEEDS_GRAPHQL
                                                                  : NET_NEEDS_NOTHING;
}

struct net_verdict policy_check_request(const struct policy *policy,
                                        const struct net_request *request)
{
    if (!request->method)
        return policy_check_host(policy, request->host, request->port);
    cleanup(net_facts_free) struct net_facts facts;
    net_facts_gather(&facts, request);
    struct net_buckets buckets;
    net_index_find(&policy->store->net, request->host, request->port, &buckets);
    struct findings found = { .facts = &facts };
    for (size_t i = 0; i < buckets.count; i++)
        search(buckets.items[i], &found);
    struct net_verdict verdict = decide(policy, &found, "network.allow");
    verdict.needs = body_needed(&found, verdict.decision);
    if (verdict.needs != NET_NEEDS_NOTHING)
        verdict.decision = POLICY_DENY;
    verdict.private_ok = found.private;
    complete(policy, request->host, request->port, &buckets, &verdict);
    verdict.is_read = net_is_read(&facts) == MATCH_YES && facts.git != GIT_PUSH_OFFER;
    return verdict;
}

const char *policy_check_address(const struct policy *policy, const char *host, uint16_t port,
                                 const struct address *address, bool private_ok)
{
    static const char *const refusals[] = {
        [ADDRESS_PRIVATE] = "it leads to a private address; pin it in network.hosts, or give its "
                            "rule \"private\": true",
        [ADDRESS_LOOPBACK] = "it leads to a loopback address; pin it in network.hosts, or give its "
                             "rule \"private\": true",
        [ADDRESS_LINK_LOCAL] = "it leads to a link-local address, which is always refused",
        [ADDRESS_METADATA] = "it leads to a cloud metadata address, which is always refused",
        [ADDRESS_RESERVED] = "it leads to a reserved address, which is always refused",
    };
    enum address_class class = address_classify(address);
    if (class >= ADDRESS_LINK_LOCAL)
        return refusals[class];
    if (address_denial(policy, address, port))
        return "it leads to an address that network.deny names";
    struct address pinned;
    bool is_pin = policy_find_pin(policy, host, &pinned) &&
                  memcmp(pinned.bytes, address->bytes, sizeof pinned.bytes) == 0;
    return private_ok || is_pin ? NULL : refusals[class];
}

struct net_verdict policy_check_forward(const struct policy *policy, uint16_t port)
{
    struct findings found = { 0 };
    POLICY_FOREACH (rule, &policy->network.forward) {
        enum policy_layer layer = rule->origin.layer;
        if (rule->port == port)
            found.rule[layer == LAYER_GRANT    ? ROLE_GRANT
                       : layer == LAYER_ANSWER ? ROLE_ANSWER
                                               : ROLE_ALLOW] = rule;
    }
    /* A forwarded port is a raw stream, so a rule about some requests covers all of it. */
    struct net_buckets buckets;
    net_index_find(&policy->store->net, "localhost", port, &buckets);
    for (size_t i = 0; i < buckets.count; i++) {
        for (enum net_role role = ROLE_DENY; role <= ROLE_TIGHTEN; role++) {
            const struct net_bucket *bucket = buckets.items[i];
            const struct policy_rule *rule =
                bucket->whole[role] ? bucket->whole[role] : bucket->partial[role];
            if (rule)
                found.rule[role == ROLE_DENY ? role : ROLE_TIGHTEN] = rule;
        }
    }
    struct net_verdict verdict = decide(policy, &found, "network.forward");
    verdict.protocol = NET_TCP;
    verdict.private_ok = true;
    return verdict;
}

bool policy_has_git_rule(const struct policy *policy, const char *host)
{
    POLICY_FOREACH (rule, &policy->network.allow)
        if (rule->net->git && !rule->only_tightens && host_matches(rule->net->host, host))
            return true;
    return false;
}

bool policy_bypasses_proxy(const struct policy *policy, const char *host)
{
    POLICY_FOREACH (rule, &policy->network.proxy.bypass)
        if (host_matches(rule->text, host))
            return true;
    return false;
}
