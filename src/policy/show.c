/* Puts rules and their origins into JSON that is safe to show. */
#include "policy/show.h"

#include "base/jsonc.h"
#include "base/text.h"
#include "policy/keys.h"

#define MASK "***"

const char *policy_layer_name(enum policy_layer layer)
{
    static const char *const names[POLICY_LAYERS] = {
        "default", "managed", "user", "project", "policy", "flag", "agent", "answer", "grant",
    };
    return names[layer];
}

char *policy_origin_text(const struct policy_origin *origin)
{
    static const char *const places[POLICY_LAYERS] = {
        [LAYER_DEFAULT] = "built in",       [LAYER_FLAG] = "command line",
        [LAYER_AGENT] = "the agent's name", [LAYER_ANSWER] = "an answer",
        [LAYER_GRANT] = "a grant",
    };
    const char *place =
        places[origin->layer] ? places[origin->layer] : policy_layer_name(origin->layer);
    cleanup_free char *where =
        origin->line ? xasprintf("%s:%u", origin->file ? origin->file : place, origin->line)
                     : xstrdup(origin->file ? origin->file : place);
    return origin->preset ? xasprintf("preset %s, %s", origin->preset, where) : take_ptr(&where);
}

json_t *json_of_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    cleanup_free char *escaped = text_escape(text);
    return json_string(escaped);
}

json_t *json_of_strv(const struct strv *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_string_nocheck(list->items[i]));
    return array;
}

static json_t *printable_copy(json_t *value)
{
    if (json_is_string(value))
        return json_of_text(json_string_value(value));
    json_t *copy = json_copy(value);
    for (size_t i = 0; i < json_array_size(copy); i++)
        json_array_set_new(copy, i, printable_copy(json_array_get(copy, i)));
    for (void *it = json_object_iter(copy); it; it = json_object_iter_next(copy, it))
        json_object_iter_set_new(copy, it, printable_copy(json_object_iter_value(it)));
    return copy;
}

/* A token may stand in the place of the user's name, so all before the "@" goes. */
static json_t *masked_url(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + 3 : url;
    const char *at_sign = memrchr(start, '@', strcspn(start, "/"));
    if (!at_sign)
        return json_of_text(url);
    cleanup_free char *text = xasprintf("%.*s" MASK "%s", (int)(start - url), url, at_sign);
    return json_of_text(text);
}

json_t *policy_rule_value(const struct policy_rule *rule)
{
    const char *text = json_string_value(rule->json);
    if (rule->key->type == TYPE_PROXY || (rule->key->type == TYPE_SETTING && strstr(text, "://")))
        return masked_url(text);
    json_t *value = printable_copy(rule->json);
    if (rule->credential && rule->credential->source == CREDENTIAL_VALUE)
        json_object_set_new(value, "from", json_pack("{ss}", "value", MASK));
    return value;
}

json_t *policy_rule_origin(const struct policy_rule *rule)
{
    const struct policy_origin *origin = &rule->origin;
    return json_pack("{ss ss so so so}", "rule", rule->name, "layer",
                     policy_layer_name(origin->layer), "file", json_of_text(origin->file), "line",
                     origin->line ? json_integer(origin->line) : json_null(), "preset",
                     json_of_text(origin->preset));
}

bool policy_rule_in_force(const struct policy_rule *rule)
{
    return !rule->only_tightens || rule->key->effect != KEY_WIDENS;
}

static void put_rule(json_t *document, const struct policy_rule *rule, json_t *value)
{
    const char *last = NULL;
    json_t *parent = policy_key_parent(document, rule->key->name, &last);
    enum key_shape shape = rule->key->shape;
    if (shape == KEY_SINGLE)
        json_object_set(parent, last, value);
    else if (!json_object_get(parent, last))
        json_object_set_new(parent, last, shape == KEY_LIST ? json_array() : json_object());
    if (shape == KEY_LIST)
        json_array_append(json_object_get(parent, last), value);
    else if (shape == KEY_MAP)
        json_object_set(json_object_get(parent, last), rule->text, value);
}

json_t *policy_to_json(const struct policy *policy)
{
    json_t *document = json_pack("{si}", "version", POLICY_VERSION);
    json_t *origins = json_array();
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **at = rules; *at; at++) {
        if (!policy_rule_in_force(*at))
            continue;
        json_t *value = policy_rule_value(*at);
        put_rule(document, *at, value);
        json_t *entry = json_pack("{ss so}", "key", (*at)->key->name, "value", value);
        json_object_update_new(entry, policy_rule_origin(*at));
        json_array_append_new(origins, entry);
    }
    return json_pack("{si ss so so}", "version", POLICY_VERSION, "hash", policy_hash(policy).hex,
                     "policy", document, "origins", origins);
}

struct digest policy_hash(const struct policy *policy)
{
    cleanup_strv struct strv lines = { 0 };
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **at = rules; *at; at++) {
        const struct policy_rule *rule = *at;
        /* "5m" and "300s" say the same. */
        cleanup_json json_t *value =
            rule->number ? json_integer((json_int_t)rule->number) : policy_rule_value(rule);
        cleanup_free char *text =
            json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
        strv_push(&lines, xasprintf("%s %d %s", rule->name, rule->only_tightens, text ? text : ""));
    }
    strv_sort(&lines);
    cleanup_free char *whole = strv_join(&lines, "\n");
    return digest_of(whole, strlen(whole));
}
