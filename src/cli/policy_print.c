/* Prints a policy for people. */
#include "cli/policy_print.h"

#include "base/jsonc.h"
#include "base/text.h"
#include "policy/keys.h"
#include "policy/show.h"

static char *shown_value(const struct policy_rule *rule)
{
    cleanup_json json_t *value = policy_rule_value(rule);
    const char *string = json_string_value(value);
    cleanup_free char *plain =
        string && *string ? xstrdup(string) : json_dumps(value, JSON_ENCODE_ANY);
    cleanup_free char *text =
        rule->key->shape == KEY_MAP ? xasprintf("%s = %s", rule->text, plain) : xstrdup(plain);
    return text_escape(text);
}

void policy_print_rules(const struct policy *policy, enum policy_layer layer)
{
    bool colour = text_wants_colour(STDOUT_FILENO);
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **at = rules; *at; at++) {
        const struct policy_rule *rule = *at;
        if (!policy_rule_in_force(rule) || (layer != POLICY_LAYERS && rule->origin.layer != layer))
            continue;
        cleanup_free char *value = shown_value(rule);
        cleanup_free char *origin = policy_origin_text(&rule->origin);
        cleanup_free char *where = text_escape(origin);
        printf("%-20s %-28s %s# %s%s%s%s\n", rule->key->name, value, colour ? "\033[2m" : "",
               rule->origin.file ? policy_layer_name(rule->origin.layer) : "",
               rule->origin.file ? ": " : "", where, colour ? "\033[0m" : "");
    }
}

static bool is_public(const struct policy_key *key)
{
    return key->source != KEY_PRESET_ONLY;
}

static void list_choices(const struct policy_key *key, struct strv *list)
{
    for (const char *const *choice = key->choices; choice && *choice; choice++)
        if (**choice)
            strv_add(list, *choice);
}

static const char *const shapes[] = {
    [KEY_SINGLE] = "value", [KEY_LIST] = "list", [KEY_MAP] = "map"
};

void policy_print_keys(void)
{
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        cleanup_strv struct strv choices = { 0 };
        list_choices(key, &choices);
        cleanup_free char *all = strv_join(&choices, ", ");
        if (!is_public(key))
            continue;
        printf("%-25s %-5s  %s%s%s", key->name, shapes[key->shape], key->help, *all ? ": " : "",
               all);
        if (key->fallback)
            printf(" (default: %s)", key->fallback);
        puts(key->source == KEY_MANAGED_ONLY ? " (managed policy only)" : "");
    }
}

json_t *policy_keys_to_json(void)
{
    json_t *keys = json_array();
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (!is_public(key))
            continue;
        cleanup_strv struct strv choices = { 0 };
        list_choices(key, &choices);
        json_array_append_new(keys, json_pack("{ss ss ss so ss? sb}", "key", key->name, "shape",
                                              shapes[key->shape], "help", key->help, "choices",
                                              json_of_strv(&choices), "default", key->fallback,
                                              "managed_only", key->source == KEY_MANAGED_ONLY));
    }
    return keys;
}

void print_json_new(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}
