/* Makes a JSON Schema from the table of policy keys. */
#include "cli/schema.h"

#include "base/embedded.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/keys.h"
#include "policy/show.h"
#include "preset/preset.h"

#include <stdio.h>

/* Names in presets/schema/values.json. A type that is not listed is one line of text. */
static const char *const definitions[KEY_TYPES] = {
    [TYPE_VERSION] = "version",
    [TYPE_BOOL] = "bool",
    [TYPE_DURATION] = "duration",
    [TYPE_SIZE] = "size",
    [TYPE_COUNT] = "count",
    [TYPE_CPUS] = "cpus",
    [TYPE_TEXT] = "text",
    [TYPE_NAME] = "name",
    [TYPE_ARGV] = "argv",
    [TYPE_PROXY] = "text",
    [TYPE_PATTERN] = "pattern",
    [TYPE_PATH] = "path",
    [TYPE_VARIABLES] = "variables",
    [TYPE_SETTING] = "text",
    [TYPE_PORT] = "port",
    [TYPE_PUBLISH] = "publish",
    [TYPE_NET_RULE] = "net-rule",
    [TYPE_COMMAND] = "command",
    [TYPE_CREDENTIAL] = "credential",
    [TYPE_TOOL] = "tool",
};

static json_t *reference(const char *name)
{
    return json_pack("{ss+}", "$ref", "#/definitions/", name);
}

static void list_choices(const struct policy_key *key, struct strv *names)
{
    for (const char *const *choice = key->choices; *choice; choice++)
        if (**choice)
            strv_add(names, *choice);
}

static void list_presets(struct strv *names)
{
    preset_list(names);
    for (const struct embedded_file *file = embedded_files; file->name; file++) {
        const char *base = path_base(file->name);
        if (starts_with(file->name, "agents/") && ends_with(base, ".json"))
            strv_push(names, xstrndup(base, strcspn(base, ".")));
    }
    strv_sort(names);
}

static void list_keys_and_sections(struct strv *names)
{
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        for (const char *dot = key->name; (dot = strchr(dot, '.')); dot++) {
            cleanup_free char *section = xstrndup(key->name, (size_t)(dot - key->name));
            if (!strv_contains(names, section))
                strv_add(names, section);
        }
        strv_add(names, key->name);
    }
}

void schema_list_values(const struct policy_key *key, struct strv *names)
{
    if (key->type == TYPE_CHOICE)
        list_choices(key, names);
    else if (key->type == TYPE_PRESET)
        list_presets(names);
    else if (key->type == TYPE_KEY)
        list_keys_and_sections(names);
}

static json_t *value_schema(const struct policy_key *key)
{
    cleanup_strv struct strv names = { 0 };
    schema_list_values(key, &names);
    if (!names.count)
        return reference(definitions[key->type] ? definitions[key->type] : "line");
    return json_pack("{so}", "enum", json_of_strv(&names));
}

static json_t *shaped(const struct policy_key *key, json_t *value)
{
    if (key->shape == KEY_LIST)
        return json_pack("{ss so}", "type", "array", "items", value);
    bool of_variables = key->type == TYPE_SETTING || key->type == TYPE_CREDENTIAL;
    if (key->shape == KEY_MAP)
        return json_pack("{ss so so*}", "type", "object", "additionalProperties", value,
                         "propertyNames", of_variables ? reference("variable") : NULL);
    /* Draft 7 ignores whatever stands beside a reference. */
    return json_object_get(value, "$ref") ? json_pack("{s[o]}", "allOf", value) : value;
}

static json_t *key_schema(const struct policy_key *key, struct error *err)
{
    json_t *schema = shaped(key, value_schema(key));
    json_object_set_new(
        schema, "description",
        json_sprintf("%s%s", key->help, key->source == KEY_MANAGED_ONLY ? " (managed only)" : ""));
    if (key->fallback)
        json_object_set_new(schema, "default", policy_key_value(key, key->fallback, err));
    return schema;
}

static json_t *section_schema(void)
{
    return json_pack("{ss sb s{}}", "type", "object", "additionalProperties", false, "properties");
}

static void put(json_t *section, const char *name, json_t *schema)
{
    json_t *properties = json_object_get(section, "properties");
    cleanup_free char *first = xstrndup(name, strcspn(name, "."));
    if (streq(first, name)) {
        json_object_set_new(properties, name, schema);
        return;
    }
    if (!json_object_get(properties, first))
        json_object_set_new(properties, first, section_schema());
    put(json_object_get(properties, first), name + strlen(first) + 1, schema);
}

int schema_print(const struct args *args, struct places *places, struct error *err)
{
    (void)args, (void)places;
    const struct embedded_file *file = embedded_find("schema/values.json");
    json_t *values = jsonc_parse(file->name, cursor_of(file->text, file->length), 0, err);
    if (!values)
        return -1;
    cleanup_json json_t *schema =
        json_pack("{ss ss sb sb}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
                  "riegel policy", "allowComments", true, "allowTrailingCommas", true);
    json_object_update_new(schema, section_schema());
    put(schema, "$schema", json_pack("{ss}", "type", "string"));
    for (const struct policy_key *key = policy_keys; key->name; key++)
        if (key->source != KEY_PRESET_ONLY)
            put(schema, key->name, key_schema(key, err));
    json_object_set_new(schema, "definitions", values);
    json_dumpf(schema, stdout, JSON_INDENT(2));
    putchar('\n');
    return 0;
}
