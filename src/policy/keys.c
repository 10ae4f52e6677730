/* The table of policy keys. */
#include "policy/keys.h"

#include "base/jsonc.h"
#include "base/suggest.h"
#include "base/text.h"

static const char *const decisions[] = { "allow", "ask", "deny", NULL };
static const char *const ask_or_deny[] = { "", "ask", "deny", NULL };
static const char *const allow_or_deny[] = { "allow", "", "deny", NULL };
static const char *const modes[] = { "direct", "live", "staged", "read-only", NULL };
static const char *const deletes[] = { "journal", "ask", "deny", NULL };
static const char *const secrets[] = { "allow", "log", "redact", "deny", NULL };
static const char *const sinks[] = { "none", "syslog", NULL };
static const char *const tiers[] = { "native", "container", "gvisor", "vm", "kubernetes", NULL };

#define AT(name, field) name, offsetof(struct policy, field)
#define KEY(field) AT(#field, field)
#define ONE(type, section) KEY_SINGLE, TYPE_##type, POLICY_##section
#define LIST(type, section) KEY_LIST, TYPE_##type, POLICY_##section
#define MAP(type, section) KEY_MAP, TYPE_##type, POLICY_##section
#define WIDENS .effect = KEY_WIDENS
#define RESTRICTS .effect = KEY_RESTRICTS
#define ASKS .effect = KEY_ASKS
#define HIGHER .effect = KEY_HIGHER_IS_STRICTER
#define LOWER .effect = KEY_LOWER_IS_STRICTER

/* clang-format off */
const struct policy_key policy_keys[] = {
    { "version", 0, ONE(VERSION, REST), "the version of this format", RESTRICTS },
    { KEY(presets), LIST(PRESET, REST), "named sets of rules", WIDENS },
    { KEY(tier), ONE(CHOICE, REST), "what encloses the cell", WIDENS, tiers, "native" },
    { KEY(image), ONE(NAME, REST), "the image that takes the place of the system folders", WIDENS },
    { KEY(kubernetes.context), ONE(NAME, REST), "the kubectl context", WIDENS },
    { KEY(kubernetes.namespace), ONE(NAME, REST), "the namespace for a run's objects", WIDENS },
    { KEY(kubernetes.runtime_class), ONE(NAME, REST), "the RuntimeClass of the agent's Pod", WIDENS },
    { KEY(kubernetes.riegel_image), ONE(NAME, REST), "riegel's own image, for the cluster", WIDENS },

    { KEY(workspace.mode), ONE(CHOICE, FILES), "how changes reach the workspace", HIGHER, modes, "live" },
    { KEY(workspace.protect), LIST(PATTERN, FILES), "readable, never writable", RESTRICTS },
    { KEY(workspace.unprotect), LIST(PATTERN, FILES), "lifts built-in protection", WIDENS },
    { KEY(workspace.delete), ONE(CHOICE, FILES), "deleting files older than the run", HIGHER, deletes, "journal" },
    { KEY(files.read), LIST(PATH, FILES), "further readable paths", WIDENS },
    { KEY(files.write), LIST(PATH, FILES), "further writable paths", WIDENS },
    { KEY(files.hide), LIST(PATTERN, FILES), "neither readable nor writable", RESTRICTS },
    { KEY(files.unhide), LIST(PATTERN, FILES), "lifts built-in hiding", WIDENS },
    { KEY(env.pass), LIST(VARIABLES, REST), "variables that the cell inherits", WIDENS },
    { KEY(env.set), MAP(SETTING, REST), "variables that the cell is given", WIDENS },
    { KEY(git.sign), ONE(BOOL, REST), "lets the cell sign commits", LOWER, NULL, "false" },

    { KEY(network.allow), LIST(NET_RULE, NETWORK), "hosts and requests that are allowed", WIDENS },
    { KEY(network.ask), LIST(NET_RULE, NETWORK), "those that need consent", ASKS },
    { KEY(network.deny), LIST(NET_RULE, NETWORK), "those that are refused", RESTRICTS },
    { KEY(network.quiet), LIST(NET_RULE, NETWORK), "refused in silence if no rule fits", RESTRICTS, .source = KEY_PRESET_ONLY },
    { KEY(network.otherwise), ONE(CHOICE, NETWORK), "requests that no rule fits", HIGHER, ask_or_deny, "ask" },
    { KEY(network.secrets), ONE(CHOICE, NETWORK), "a known secret in a request", HIGHER, secrets, "redact" },
    { KEY(network.hosts), MAP(PIN, NETWORK), "pins names to addresses", WIDENS },
    { KEY(network.public_addresses), ONE(BOOL, NETWORK), "names resolve to addresses that look public", WIDENS },
    { KEY(network.ca), LIST(PATH, NETWORK), "further certificate authorities", WIDENS },
    { KEY(network.proxy.url), ONE(PROXY, NETWORK), "the proxy that the gateway uses", WIDENS },
    { KEY(network.proxy.bypass), LIST(HOST, NETWORK), "hosts reached without it", WIDENS },
    { KEY(network.forward), LIST(PORT, NETWORK), "host loopback ports that the cell reaches", WIDENS },
    { KEY(network.publish), LIST(PUBLISH, NETWORK), "cell ports that the host reaches", WIDENS },
    { KEY(network.sockets), LIST(PATH, NETWORK), "host unix sockets that the cell reaches", WIDENS },
    { KEY(credentials), MAP(CREDENTIAL, CREDENTIALS), "secrets that the gateway puts into requests", WIDENS },
    { KEY(model.web_search), ONE(CHOICE, NETWORK), "the provider's web search", HIGHER, allow_or_deny, "deny" },
    { KEY(model.web_fetch), ONE(CHOICE, NETWORK), "the provider's web fetch", HIGHER, allow_or_deny, "deny" },
    { KEY(model.remote_mcp), ONE(CHOICE, NETWORK), "MCP servers called by the provider", HIGHER, allow_or_deny, "deny" },

    { KEY(commands.deny), LIST(COMMAND, STEERING), "commands that are refused", RESTRICTS },
    { KEY(commands.ask), LIST(COMMAND, STEERING), "commands that need consent", ASKS },
    { KEY(commands.allow), LIST(COMMAND, STEERING), "commands that run unasked", WIDENS },
    { KEY(commands.otherwise), ONE(CHOICE, STEERING), "commands that no rule fits", HIGHER, decisions, "allow" },
    { KEY(tools.deny), LIST(TOOL, STEERING), "MCP tools that are refused", RESTRICTS },
    { KEY(tools.ask), LIST(TOOL, STEERING), "MCP tools that need consent", ASKS },
    { KEY(tools.allow), LIST(TOOL, STEERING), "MCP tools that run unasked", WIDENS },
    { KEY(tools.otherwise), ONE(CHOICE, STEERING), "MCP tools that no rule fits", HIGHER, decisions, "allow" },

    { KEY(ask.unattended), ONE(BOOL, REST), "never asks the user", HIGHER, NULL, "false" },
    { AT("ask.timeout", ask.timeout_ms), ONE(DURATION, REST), "how long a question waits", LOWER, NULL, "5m" },
    { KEY(ask.approver), ONE(ARGV, REST), "a program that answers first", WIDENS },
    { KEY(ask.guidance), ONE(TEXT, REST), "prose for the approver", WIDENS },
    { AT("limits.time", limits.time_ms), ONE(DURATION, NETWORK), "the length of a run", LOWER },
    { AT("limits.memory", limits.memory_bytes), ONE(SIZE, NETWORK), "the cell's memory", LOWER },
    { AT("limits.cpus", limits.millicpus), ONE(CPUS, NETWORK), "the cell's processors", LOWER },
    { KEY(limits.processes), ONE(COUNT, NETWORK), "the cell's processes and threads", LOWER, NULL, "4096" },
    { KEY(limits.model_requests), ONE(COUNT, NETWORK), "requests to the model", LOWER },
    { AT("limits.upload", limits.upload_bytes), ONE(SIZE, NETWORK), "bytes sent through the gateway", LOWER },
    { AT("record.keep", record.keep_ms), ONE(DURATION, REST), "how long records are kept", WIDENS, NULL, "30d" },
    { AT("record.max_size", record.max_bytes), ONE(SIZE, REST), "how much room records take", WIDENS, NULL, "5G" },
    { KEY(record.sink), ONE(CHOICE, REST), "where events are also sent", WIDENS, sinks },
    { KEY(verify.accept), MAP(REASON, REST), "probes that may stay open, each with why", WIDENS },
    { KEY(supplies), MAP(SUPPLY, REST), "settings files for the cell's tools", WIDENS, .source = KEY_PRESET_ONLY },

    { KEY(lock), LIST(KEY, WHOLE), "keys and sections that later layers cannot widen", RESTRICTS, .source = KEY_MANAGED_ONLY },
    { KEY(tiers), LIST(CHOICE, REST), "the permitted tiers", WIDENS, tiers, .source = KEY_MANAGED_ONLY },
    { 0 },
};
/* clang-format on */

const char *policy_decision_name(enum policy_decision decision)
{
    return decisions[decision];
}

const char *policy_mode_name(enum policy_mode mode)
{
    return modes[mode];
}

const char *policy_tier_name(enum policy_tier tier)
{
    return tiers[tier];
}

const struct policy_key *policy_key_find(const char *name)
{
    for (const struct policy_key *key = policy_keys; key->name; key++)
        if (*key->name == *name && streq(key->name, name))
            return key;
    return NULL;
}

bool policy_key_within(const char *name, const char *section)
{
    size_t length = strlen(section);
    return strncmp(name, section, length) == 0 && (!name[length] || name[length] == '.');
}

bool policy_key_is_section(const char *name)
{
    for (const struct policy_key *key = policy_keys; key->name; key++)
        if (policy_key_within(key->name, name) && !streq(key->name, name))
            return true;
    return false;
}

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Looks among the names beside it, then for the same name in another section, then anywhere. */
static char *nearest_key(const char *name)
{
    size_t section = (size_t)(last_part(name) - name);
    cleanup_strv struct strv siblings = { 0 };
    struct suggestion beside = { .typed = last_part(name) };
    struct suggestion anywhere = { .typed = name };
    const char *moved = NULL;
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (key->source == KEY_PRESET_ONLY)
            continue;
        if (strncmp(key->name, name, section) == 0) {
            strv_push(&siblings, xstrndup(key->name + section, strcspn(key->name + section, ".")));
            suggest_offer(&beside, siblings.items[siblings.count - 1]);
        }
        if (!moved && streq(last_part(key->name), last_part(name)))
            moved = key->name;
        suggest_offer(&anywhere, key->name);
    }
    if (beside.best && (!moved || beside.distance <= 1))
        return xasprintf("%.*s%s", (int)section, name, beside.best);
    const char *best = moved ? moved : siblings.count ? NULL : anywhere.best;
    return best ? xstrdup(best) : NULL;
}

int policy_key_unknown(const char *name, struct error *err)
{
    cleanup_free char *nearest = nearest_key(name);
    if (nearest)
        error_set(err, 0, "unknown key '%.200s'; did you mean '%s'?", name, nearest);
    else
        error_set(err, 0, "unknown key '%.200s'", name);
    return error_hint(err, "'riegel policy keys' lists the keys");
}

const struct policy_list *policy_key_list(const struct policy *policy, const struct policy_key *key)
{
    return (const void *)((const char *)policy + key->offset);
}

static json_t *words_of(const char *text)
{
    cleanup_strv struct strv words = { 0 };
    strv_split(&words, text, ' ');
    json_t *array = json_array();
    for (size_t i = 0; i < words.count; i++)
        if (*words.items[i])
            json_array_append_new(array, json_string_nocheck(words.items[i]));
    return array;
}

/* "[ab].txt" is a pattern and "[::1]:80" a host, so JSON has to look like it. */
static bool looks_like_json(const char *text)
{
    if (*text != '[' && *text != '{')
        return false;
    const char *next = text + 1 + strspn(text + 1, " \t\r\n");
    bool numbers = *text == '[' && streq(next + strspn(next, "0123456789, "), "]");
    return numbers || (*next && strchr("\"{}", *next));
}

json_t *policy_key_value(const struct policy_key *key, const char *text, struct error *err)
{
    enum key_type type = key->type;
    if (type != TYPE_SETTING && type != TYPE_TEXT && type != TYPE_NAME && looks_like_json(text))
        return jsonc_parse("the value", cursor_of(text, strlen(text)), 0, err);
    if (type == TYPE_ARGV)
        return words_of(text);
    bool bare = type == TYPE_VERSION || type == TYPE_BOOL || type == TYPE_COUNT ||
                type == TYPE_CPUS || type == TYPE_PORT || type == TYPE_PUBLISH;
    json_t *value = bare ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    return value ? value : json_string_nocheck(text);
}

json_t *policy_key_parent(json_t *document, const char *name, const char **last)
{
    for (size_t length; name[length = strcspn(name, ".")]; name += length + 1) {
        cleanup_free char *section = xstrndup(name, length);
        if (!json_object_get(document, section))
            json_object_set_new(document, section, json_object());
        document = json_object_get(document, section);
    }
    *last = name;
    return document;
}

static json_t *wrap(const char *name, json_t *value)
{
    if (!value)
        return NULL;
    json_t *document = json_object();
    const char *last = NULL;
    json_t *parent = policy_key_parent(document, name, &last);
    json_object_set_new(parent, last, value);
    return document;
}

static json_t *wrap_member(const struct policy_key *key, const char *member, const char *text,
                           struct error *err)
{
    json_t *value = policy_key_value(key, text, err);
    json_t *map = value ? json_object() : NULL;
    json_object_set_new_nocheck(map, member, value);
    return wrap(key->name, map);
}

json_t *policy_assignment(const char *name, const char *text, struct error *err)
{
    const struct policy_key *key = policy_keys;
    while (key->name &&
           !(key->shape == KEY_MAP ? policy_key_within(name, key->name) : streq(name, key->name)))
        key++;
    if (!key->name && !policy_key_is_section(name)) {
        policy_key_unknown(name, err);
        return NULL;
    }
    if (key->name && !streq(name, key->name))
        return wrap_member(key, name + strlen(key->name) + 1, text, err);
    const char *equals = strchr(text, '=');
    if (key->shape == KEY_MAP && equals && !looks_like_json(text)) {
        cleanup_free char *member = xstrndup(text, (size_t)(equals - text));
        return wrap_member(key, member, equals + 1, err);
    }
    if (!key->name || key->shape == KEY_MAP)
        return wrap(name, looks_like_json(text)
                              ? jsonc_parse("the value", cursor_of(text, strlen(text)), 0, err)
                              : json_string_nocheck(text));
    json_t *value = policy_key_value(key, text, err);
    return wrap(name, value && key->shape == KEY_LIST && !json_is_array(value)
                          ? json_pack("[o]", value)
                          : value);
}
