/* Holds the rules of a policy, and keeps its typed fields and indexes in step with them. */
#include "policy/policy.h"

#include "base/text.h"
#include "policy/glob.h"
#include "policy/net_index.h"
#include "policy/read.h"
#include "policy/show.h"
#include "policy/store.h"

static size_t key_count(void)
{
    size_t count = 0;
    while (policy_keys[count].name)
        count++;
    return count;
}

static void *field_of(struct policy *policy, const struct policy_key *key)
{
    return (char *)policy + key->offset;
}

struct policy *policy_new(const char *workspace_dir, const char *home_dir)
{
    struct policy *policy = xcalloc(1, sizeof *policy);
    policy->workspace_dir = xstrdup(workspace_dir);
    policy->home_dir = xstrdup(home_dir);
    policy->store = xcalloc(1, sizeof *policy->store);
    policy->store->settings = xcalloc(key_count() + 1, sizeof(struct policy_rule *));
    struct error err;
    struct reader reader = { .policy = policy, .err = &err };
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (!key->fallback)
            continue;
        cleanup_json json_t *value = policy_key_value(key, key->fallback, &err);
        struct policy_rule *rule = read_rule(&reader, key, NULL, value);
        if (!rule)
            abort();
        policy_store(policy, rule);
    }
    return policy;
}

void rule_free(struct policy_rule **pointer)
{
    struct policy_rule *rule = take_ptr(pointer);
    if (!rule)
        return;
    free(rule->name);
    free(rule->text);
    free(rule->value);
    strv_free(&rule->words);
    net_rule_free(rule->net);
    credential_rule_free(rule->credential);
    json_decref(rule->json);
    free(rule);
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (key->shape != KEY_SINGLE) {
            struct policy_list *list = field_of(policy, key);
            free(list->items);
            path_index_free(list->index);
        }
    }
    struct policy_store *store = policy->store;
    for (size_t i = 0; i < store->owned_count; i++)
        rule_free(&store->owned[i]);
    free(store->owned);
    free(store->settings);
    map_free(&store->places);
    map_free(&store->texts);
    net_index_free(&store->net);
    free(store);
    free(policy->workspace_dir);
    free(policy->home_dir);
    strv_free(&policy->source_files);
    free(policy);
}

void policy_free_pointer(struct policy **policy)
{
    policy_free(take_ptr(policy));
}

static void set_field(struct policy *policy, const struct policy_rule *rule)
{
    _Static_assert(sizeof(enum policy_mode) == sizeof(unsigned), "a choice is stored as unsigned");
    void *field = field_of(policy, rule->key);
    enum key_type type = rule->key->type;
    policy->store->settings[rule->key - policy_keys] = rule;
    if (type == TYPE_CHOICE)
        *(unsigned *)field = (unsigned)rule->number;
    else if (type == TYPE_BOOL)
        *(bool *)field = rule->number != 0;
    else if (type == TYPE_TEXT || type == TYPE_NAME || type == TYPE_PROXY)
        *(const char **)field = rule->text;
    else if (type == TYPE_ARGV)
        *(struct strv *)field = rule->words;
    else
        *(uint64_t *)field = rule->number;
}

static char *identity_of(const struct policy_rule *rule)
{
    const struct policy_key *key = rule->key;
    if (key->shape == KEY_MAP)
        return xasprintf("%s %s", key->name, rule->text);
    cleanup_free char *form =
        json_is_object(rule->json) ? json_dumps(rule->json, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    return xasprintf("%s %d %ju %s", key->name, rule->only_tightens, (uintmax_t)rule->grant,
                     form ? form : rule->text);
}

static const struct policy_rule *find(const struct policy *policy, const struct policy_key *key,
                                      const char *identity)
{
    uintptr_t place = (uintptr_t)map_get(&policy->store->places, identity);
    return place ? policy_key_list(policy, key)->items[place - 1] : NULL;
}

const struct policy_rule *policy_member(const struct policy *policy, const struct policy_key *key,
                                        const char *name)
{
    cleanup_free char *identity = xasprintf("%s %s", key->name, name);
    return find(policy, key, identity);
}

/* It names no port, so it is kept beside its list, like a single value. */
static bool is_publish_auto(const struct policy_rule *rule)
{
    return rule->key->type == TYPE_PUBLISH && !rule->port;
}

const struct policy_rule *policy_counterpart(const struct policy *policy,
                                             const struct policy_rule *rule)
{
    if (rule->key->shape == KEY_SINGLE || is_publish_auto(rule))
        return policy->store->settings[rule->key - policy_keys];
    cleanup_free char *identity = identity_of(rule);
    return find(policy, rule->key, identity);
}

static void add_to_list(struct policy *policy, struct policy_rule *rule)
{
    struct policy_list *list = field_of(policy, rule->key);
    cleanup_free char *identity = identity_of(rule);
    struct map_entry *place = map_insert(&policy->store->places, identity, strlen(identity));
    if (place->value) {
        if (rule->key->shape == KEY_MAP)
            list->items[(uintptr_t)place->value - 1] = rule;
        return;
    }
    if (!list->items)
        list->items = array_grow(NULL, 0, sizeof(struct policy_rule *));
    list->items = array_grow(list->items, list->count + 1, sizeof(struct policy_rule *));
    list->items[list->count++] = rule;
    place->value = (void *)(uintptr_t)list->count;
    if (rule->key->type == TYPE_PATTERN)
        path_index_add(policy, list, rule);
    if (rule->net)
        net_index_add(&policy->store->net, rule);
}

static const char *keep_text(struct policy *policy, const char *text)
{
    return text ? map_insert(&policy->store->texts, text, strlen(text))->key : NULL;
}

void policy_store(struct policy *policy, struct policy_rule *rule)
{
    struct policy_store *store = policy->store;
    store->owned = array_grow(store->owned, store->owned_count, sizeof(struct policy_rule *));
    store->owned[store->owned_count++] = rule;
    rule->origin.file = keep_text(policy, rule->origin.file);
    rule->origin.preset = keep_text(policy, rule->origin.preset);
    if (is_publish_auto(rule)) {
        store->settings[rule->key - policy_keys] = rule;
        policy->network.publish_auto = true;
    } else if (rule->key->shape != KEY_SINGLE) {
        add_to_list(policy, rule);
    } else if (rule->key->offset) {
        set_field(policy, rule);
    }
}

static void rebuild_net_index(struct policy *policy)
{
    net_index_free(&policy->store->net);
    for (const struct policy_key *key = policy_keys; key->name; key++)
        if (key->type == TYPE_NET_RULE)
            POLICY_FOREACH (rule, policy_key_list(policy, key))
                net_index_add(&policy->store->net, rule);
}

void policy_drop(struct policy *policy, const struct policy_key *key,
                 bool (*unwanted)(const struct policy_rule *rule, const void *context),
                 const void *context)
{
    struct policy_list *list = field_of(policy, key);
    struct policy_list old = *list;
    *list = (struct policy_list){ 0 };
    for (size_t i = 0; i < old.count; i++) {
        cleanup_free char *identity = identity_of(old.items[i]);
        map_remove(&policy->store->places, identity);
        if (!unwanted(old.items[i], context))
            add_to_list(policy, old.items[i]);
    }
    free(old.items);
    path_index_free(old.index);
    if (key->type == TYPE_NET_RULE)
        rebuild_net_index(policy);
}

const struct policy_rule **policy_all_rules(const struct policy *policy)
{
    const struct policy_rule **rules =
        xcalloc(policy->store->owned_count + 1, sizeof(struct policy_rule *));
    size_t count = 0;
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (key->shape != KEY_SINGLE)
            POLICY_FOREACH (rule, policy_key_list(policy, key))
                rules[count++] = rule;
        if (policy->store->settings[key - policy_keys])
            rules[count++] = policy->store->settings[key - policy_keys];
    }
    return rules;
}

const struct policy_rule *policy_setting(const struct policy *policy, const char *key)
{
    const struct policy_key *row = policy_key_find(key);
    return row ? policy->store->settings[row - policy_keys] : NULL;
}

const struct policy_rule *policy_lock_on(const struct policy *policy, const char *key)
{
    POLICY_FOREACH (lock, &policy->lock)
        if (policy_key_within(key, lock->text))
            return lock;
    return NULL;
}

const struct policy_rule *policy_passes_env(const struct policy *policy, const char *name)
{
    POLICY_FOREACH (rule, &policy->env.pass)
        if (glob_match(rule->text, name, 0))
            return rule;
    return NULL;
}
