/* Lays one layer over a policy. */
#include "policy/merge.h"

#include "base/text.h"
#include "policy/net_index.h"
#include "policy/parse.h"
#include "policy/paths.h"
#include "policy/store.h"

enum { NAMES_IN_A_WARNING = 5 };

struct layer {
    struct merger *merger;
    const struct policy_source *source;
    /* What was dropped, for the one warning of each kind. */
    struct strv untrusted, overruled;
    const struct policy_rule *overruler;
};

void merger_free(struct merger *merger)
{
    strv_free(&merger->warnings);
    map_free(&merger->floors);
    map_free(&merger->expanded);
}

/* For two single values or members of one name. No old value means no limit. */
static bool is_as_strict(const struct policy_rule *rule, const struct policy_rule *old)
{
    enum key_effect effect = rule->key->effect;
    if (effect == KEY_HIGHER_IS_STRICTER)
        return !old || rule->number >= old->number;
    if (effect == KEY_LOWER_IS_STRICTER)
        return !old || rule->number <= old->number;
    return old && (rule->number ? rule->number == old->number : json_equal(rule->json, old->json));
}

static bool host_is_open(const struct policy *policy, const struct net_rule *net, uint16_t port)
{
    struct net_buckets buckets;
    net_index_find(&policy->store->net, net->host, port, &buckets);
    for (size_t i = 0; i < buckets.count; i++) {
        const struct policy_rule *open = buckets.items[i]->whole[ROLE_ALLOW];
        if (open && open->net->protocol >= net->protocol && open->net->private >= net->private)
            return true;
    }
    return false;
}

/* Whether a list's entry allows only what is allowed already. */
static bool adds_nothing(const struct policy *policy, const struct policy_rule *rule)
{
    const struct net_rule *net = rule->net;
    if (policy_counterpart(policy, rule))
        return true;
    if (net && net->port)
        return host_is_open(policy, net, net->port);
    if (net)
        return host_is_open(policy, net, 443) && host_is_open(policy, net, 80);
    return streq(rule->key->name, "files.read") &&
           (policy_find_grant(&policy->files.read, rule->text) ||
            policy_find_grant(&policy->files.write, rule->text));
}

/* The lock on a key. That on a section's allow list also keeps its questions from widening. */
static const struct policy_rule *lock_for(const struct layer *layer, const struct policy_key *key)
{
    const struct policy *policy = layer->merger->policy;
    if (layer->source->layer == LAYER_MANAGED || !policy->lock.count)
        return NULL;
    const struct policy_rule *lock = policy_lock_on(policy, key->name);
    if (lock || key->effect != KEY_ASKS)
        return lock;
    cleanup_free char *allow = xasprintf("%.*s.allow", (int)strcspn(key->name, "."), key->name);
    return policy_lock_on(policy, allow);
}

static int overrule(struct layer *layer, const struct policy_rule *rule,
                    const struct policy_rule *by, struct error *err)
{
    if (layer->source->layer != LAYER_FLAG) {
        strv_add(&layer->overruled, rule->name);
        layer->overruler = by;
        return 0;
    }
    cleanup_free char *origin = policy_origin_text(&by->origin);
    if (by->key->type == TYPE_KEY)
        error_set(err, 0, "the managed policy locks '%s' (%s), so '%s' is refused", by->text,
                  origin, rule->name);
    else
        error_set(err, 0, "the managed policy sets '%s' (%s), and that cannot be %s", by->name,
                  origin, by->key->effect == KEY_WIDENS ? "changed" : "loosened");
    return error_hint(err, "leave the option out, or ask whoever manages this machine");
}

static int merge_value(struct layer *layer, struct policy_rule **taken, struct error *err)
{
    struct merger *merger = layer->merger;
    struct policy_rule *rule = *taken;
    const struct policy_rule *old = policy_counterpart(merger->policy, rule);
    const struct policy_rule *lock = lock_for(layer, rule->key);
    /* Under a lock, the value that stands when the managed layer ends is the floor. */
    struct map_entry *floor = map_insert(&merger->floors, rule->name, strlen(rule->name));
    if (!floor->value && old && lock && old->origin.layer <= LAYER_MANAGED)
        floor->value = (void *)old;
    const struct policy_rule *least = floor->value;

    /* A preset fills gaps and tightens. It does not undo what somebody wrote. */
    if (rule->origin.preset && old && old->origin.layer != LAYER_DEFAULT &&
        !(old->origin.preset && streq(old->origin.preset, rule->origin.preset)) &&
        !is_as_strict(rule, old))
        return 0;
    if (layer->source->untrusted && !is_as_strict(rule, old)) {
        strv_add(&layer->untrusted, rule->name);
        return 0;
    }
    if ((least || lock) && !is_as_strict(rule, least))
        return overrule(layer, rule, lock ? lock : least, err);
    if (old && old->origin.layer == LAYER_MANAGED && json_equal(old->json, rule->json))
        return 0;
    /* What a managed preset puts into a map is a default, for the user's own settings to fill. */
    if (layer->source->layer == LAYER_MANAGED &&
        !(rule->origin.preset && rule->key->shape == KEY_MAP))
        floor->value = rule;
    policy_store(merger->policy, take_ptr(taken));
    return 0;
}

static int merge_preset(struct merger *merger, const struct policy_rule *rule,
                        enum policy_layer layer, bool silent, struct error *err)
{
    cleanup_json json_t *root =
        merger->find_preset(merger->context, rule->text, layer == LAYER_MANAGED, err);
    if (!root)
        return -1;
    cleanup_free char *label = xasprintf("preset '%s'", rule->text);
    const struct policy_source source = { .layer = layer,
                                          .file = rule->origin.file,
                                          .line = rule->origin.line,
                                          .preset = rule->text,
                                          .label = label,
                                          .silent = silent,
                                          .root = root };
    return policy_merge(merger, &source, err);
}

static int expand_preset(const struct layer *layer, const struct policy_rule *rule,
                         struct error *err)
{
    struct merger *merger = layer->merger;
    if (!merger->find_preset || map_has(&merger->expanded, rule->text))
        return 0;
    map_put(&merger->expanded, rule->text, NULL);
    return merge_preset(merger, rule, rule->origin.layer, layer->source->silent, err);
}

int policy_merge_own_presets(struct merger *merger, struct error *err)
{
    const struct policy_list *presets = &merger->policy->presets;
    for (size_t i = 0, count = presets->count; merger->find_preset && i < count; i++)
        if (presets->items[i]->origin.layer == LAYER_MANAGED &&
            merge_preset(merger, presets->items[i], LAYER_AGENT, false, err) < 0)
            return -1;
    return 0;
}

static int merge_entry(struct layer *layer, struct policy_rule **taken, struct error *err)
{
    struct policy *policy = layer->merger->policy;
    struct policy_rule *rule = *taken;
    const struct policy_rule *lock = lock_for(layer, rule->key);
    bool confined = lock || layer->source->untrusted;
    if (rule->key->effect == KEY_ASKS) {
        rule->only_tightens = confined && !policy_counterpart(policy, rule);
    } else if (rule->key->effect == KEY_WIDENS && confined) {
        bool harmless = adds_nothing(policy, rule);
        if (!harmless && layer->source->untrusted)
            strv_add(&layer->untrusted, rule->name);
        else if (!harmless && overrule(layer, rule, lock, err) < 0)
            return -1;
        /* The guards on a model's API or an MCP server hold whoever allowed its host. */
        if (!rule->net || !net_rule_is_marked(rule->net) || policy_counterpart(policy, rule))
            return 0;
        rule->only_tightens = true;
    }
    policy_store(policy, take_ptr(taken));
    return rule->key->type == TYPE_PRESET ? expand_preset(layer, rule, err) : 0;
}

static int take_rule(void *context, struct policy_rule *given, struct error *err)
{
    cleanup_rule struct policy_rule *rule = given;
    if (!rule->key->offset)
        return 0;
    return rule->key->shape == KEY_LIST ? merge_entry(context, &rule, err)
                                        : merge_value(context, &rule, err);
}

static char *some_of(const struct strv *names)
{
    struct strv first = { names->items, names->count };
    if (names->count <= NAMES_IN_A_WARNING)
        return strv_join(&first, ", ");
    first.count = NAMES_IN_A_WARNING;
    cleanup_free char *text = strv_join(&first, ", ");
    return xasprintf("%s and %zu more", text, names->count - first.count);
}

static void warn(const struct layer *layer)
{
    const struct policy_source *source = layer->source;
    const char *name = source->label ? source->label : source->file;
    struct strv *warnings = &layer->merger->warnings;
    if (layer->untrusted.count) {
        cleanup_free char *names = some_of(&layer->untrusted);
        strv_push(warnings, xasprintf("%s is not trusted, so this is dropped: %s; read the file, "
                                      "then run 'riegel policy trust'",
                                      name, names));
    }
    if (layer->overruled.count) {
        cleanup_free char *names = some_of(&layer->overruled);
        cleanup_free char *origin = policy_origin_text(&layer->overruler->origin);
        strv_push(warnings, xasprintf("%s: dropped, as the managed policy %s it (%s): %s", name,
                                      layer->overruler->key->type == TYPE_KEY ? "locks" : "sets",
                                      origin, names));
    }
}

int policy_merge(struct merger *merger, const struct policy_source *source, struct error *err)
{
    struct layer layer = { .merger = merger, .source = source };
    int result = policy_read_source(merger->policy, source, take_rule, &layer, err);
    if (!source->silent)
        warn(&layer);
    strv_free(&layer.untrusted);
    strv_free(&layer.overruled);
    return result;
}

int policy_merge_finish(const struct merger *merger, struct error *err)
{
    const struct policy *policy = merger->policy;
    cleanup_strv struct strv names = { 0 };
    POLICY_FOREACH (tier, &policy->tiers)
        strv_add(&names, tier->text);
    if (!names.count || strv_contains(&names, policy_tier_name(policy->tier)))
        return 0;
    cleanup_free char *all = strv_join(&names, ", ");
    cleanup_free char *origin = policy_origin_text(&policy->tiers.items[0]->origin);
    error_set(err, 0, "the managed policy permits only these tiers (%s): %s", origin, all);
    return error_hint(err, "choose one with --tier, or ask whoever manages this machine");
}

struct policy *policy_parse(const char *text, struct error *err)
{
    cleanup_policy struct policy *policy = policy_new("/home/user/app", "/home/user");
    cleanup_merger struct merger merger = { .policy = policy };
    cleanup_jsonc struct jsonc document = { 0 };
    if (jsonc_load(&document, "policy.json", cursor_of(text, strlen(text)), err) < 0)
        return NULL;
    const struct policy_source source = { LAYER_USER, "policy.json", .document = &document,
                                          .root = document.root };
    return policy_merge(&merger, &source, err) < 0 ? NULL : take_ptr(&policy);
}
