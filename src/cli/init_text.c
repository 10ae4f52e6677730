/* Turns the answers to `riegel init` into commented policies. No I/O. */
#include "base/jsonc.h"
#include "base/text.h"
#include "cli/init.h"
#include "policy/keys.h"
#include "policy/show.h"

enum { LONGEST_INLINE_LIST = 72 };

struct sheet {
    json_t *values, *comments; /* both by a key's full name */
    struct buf text;
};

static void set(struct sheet *sheet, const char *key, json_t *value, const char *comment)
{
    json_object_set_new(sheet->values, key, value);
    json_object_set_new(sheet->comments, key, json_string(comment));
}

static void write_value(struct buf *text, const json_t *value, int indent)
{
    cleanup_free char *line = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (!json_is_array(value) || strlen(line) <= LONGEST_INLINE_LIST) {
        buf_printf(text, "%s,\n", line);
        return;
    }
    buf_put_text(text, "[\n");
    for (size_t i = 0; i < json_array_size(value); i++) {
        cleanup_free char *item =
            json_dumps(json_array_get(value, i), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        buf_printf(text, "%*s%s,\n", indent + 2, "", item);
    }
    buf_printf(text, "%*s],\n", indent, "");
}

/* Writes the keys in the order of the table, which keeps each section together. */
static char *finish(struct sheet *sheet, const char *heading)
{
    struct buf *text = &sheet->text;
    cleanup_free char *section = xstrdup("");
    buf_printf(text, "// %s\n{\n", heading);
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        const json_t *value = json_object_get(sheet->values, key->name);
        if (!value)
            continue;
        const char *dot = strchr(key->name, '.');
        if (*section ? !policy_key_within(key->name, section) : dot != NULL) {
            buf_put_text(text, *section ? "  },\n" : "");
            free(section);
            section = xstrndup(key->name, dot ? (size_t)(dot - key->name) : 0);
            if (dot)
                buf_printf(text, "  \"%s\": {\n", section);
        }
        int indent = dot ? 4 : 2;
        buf_printf(text, "%*s// %s\n%*s\"%s\": ", indent, "",
                   json_string_value(json_object_get(sheet->comments, key->name)), indent, "",
                   dot ? dot + 1 : key->name);
        write_value(text, value, indent);
    }
    buf_put_text(text, *section ? "  },\n}\n" : "}\n");
    json_decref(sheet->values);
    json_decref(sheet->comments);
    return buf_take_text(text);
}

static struct sheet new_sheet(void)
{
    return (struct sheet){ json_object(), json_object(), BUF_INIT(SIZE_MAX / 4) };
}

bool init_is_team(const struct init_facts *facts)
{
    return facts->yes[INIT_TEAM] || facts->yes[INIT_REGULATED];
}

static json_t *with_registries(json_t *presets, const struct init_facts *facts)
{
    for (size_t i = 0; facts->yes[INIT_NETWORK] && i < facts->registries.count; i++)
        json_array_append_new(presets, json_string(facts->registries.items[i]));
    return presets;
}

/* What a project's file and the managed one have in common. */
static void set_safeguards(struct sheet *sheet, const struct init_facts *facts)
{
    if (facts->yes[INIT_CREDENTIALS])
        set(sheet, "network.secrets", json_string("deny"),
            "Refuse a request that holds a known secret.");
    if (facts->yes[INIT_REGULATED]) {
        set(sheet, "workspace.mode", json_string("staged"),
            "Changes reach the workspace only through `riegel apply`.");
        set(sheet, "record.keep", json_string("365d"), "Fit this to your retention rules.");
    }
}

static void set_network(struct sheet *sheet, const struct init_facts *facts)
{
    if (!facts->yes[INIT_NETWORK]) {
        set(sheet, "network.otherwise", json_string("deny"), "No question about other hosts.");
        return;
    }
    set(sheet, "network.allow", json_array(),
        "Further hosts, such as { \"host\": \"docs.example.org\", \"methods\": \"read\" }.");
    cleanup_json json_t *ports = json_array();
    for (size_t i = 0; i < facts->ports.count; i++)
        json_array_append_new(ports, json_integer(strtol(facts->ports.items[i], NULL, 10)));
    if (facts->ports.count)
        set(sheet, "network.forward", json_incref(ports),
            "Your compose services. The cell can use them fully: remove any that hold real data.");
}

char *init_policy_text(const struct init_facts *facts)
{
    struct sheet sheet = new_sheet();
    bool team = init_is_team(facts);
    set(&sheet, "presets", with_registries(json_pack("[s]", team ? "team" : "solo"), facts),
        team ? "\"team\" asks before git push and rm -r, and allows only listed hosts."
             : "\"solo\" asks before git push and rm -r.");
    set_safeguards(&sheet, facts);
    set_network(&sheet, facts);
    if (facts->yes[INIT_CREDENTIALS])
        set(&sheet, "files.hide", json_array(),
            "Name the files with keys or personal data, such as \"exports/\".");
    if (facts->yes[INIT_UNATTENDED]) {
        set(&sheet, "limits.time", json_string("8h"), "Ends a run that nobody watches.");
        set(&sheet, "limits.model_requests", json_integer(5000), "Ends a run that loops.");
    }
    const char *key;
    json_t *entries;
    json_object_foreach (facts->imported, key, entries)
        set(&sheet, key, json_incref(entries), "From your agents' settings.");
    return finish(&sheet, "A riegel policy. `riegel policy keys` lists what else it can say.");
}

char *init_managed_text(const struct init_facts *facts)
{
    struct sheet sheet = new_sheet();
    set(&sheet, "presets", json_pack("[ssss]", "team", "claude", "codex", "copilot"),
        "Keep only the agents that your team uses.");
    set_safeguards(&sheet, facts);
    set(&sheet, "network.allow", json_array(),
        "Registries and model gateways go here; 'riegel policy show --preset npm' prints the rules "
        "for one.");
    set(&sheet, "lock", json_pack("[ss]", "network", "model"),
        "Users and projects can then add no host, port or provider-side tool.");
    return finish(&sheet, "For /etc/riegel/policy.json, owned and writable by root only.");
}
