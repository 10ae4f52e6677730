/* Adds rules, variables and files to a preset. */
#include "preset/draft.h"

#include "base/text.h"
#include "policy/keys.h"

#include <ctype.h>

void draft_warn(const struct draft *draft, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    strv_push(draft->request->warnings, xasprintf("preset '%s': %s", draft->name, text));
}

json_t *draft_object(struct draft *draft, const char *key)
{
    const char *last = NULL;
    json_t *parent = policy_key_parent(draft->root, key, &last);
    if (!json_object_get(parent, last))
        json_object_set_new(parent, last,
                            policy_key_find(key)->shape == KEY_LIST ? json_array() : json_object());
    return json_object_get(parent, last);
}

void draft_allow(struct draft *draft, json_t *rule)
{
    json_array_append_new(draft_object(draft, "network.allow"), rule);
}

void draft_allow_standard(struct draft *draft)
{
    json_array_extend(draft_object(draft, "network.allow"), draft->standard);
}

void draft_allow_url(struct draft *draft, const char *text)
{
    cleanup_registry struct registry registry = { 0 };
    (void)!draft_add_registry(draft, text, &registry); /* it has warned */
}

void draft_warn_unknown(const struct draft *draft, const char *remedy)
{
    draft_warn(draft, "its registry is unknown; %s",
               draft->request->defaults_only
                   ? "under a lock, the managed policy must name its hosts"
                   : remedy);
}

void draft_setenv(struct draft *draft, const char *name, const char *value)
{
    json_object_set_new(draft_object(draft, "env.set"), name, json_string(value));
}

void draft_supply(struct draft *draft, const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    json_t *supplies = draft_object(draft, "supplies");
    cleanup_free char *name = xasprintf("%s:%s", draft->name, path);
    const char *before = json_string_value(json_object_get(supplies, name));
    json_object_set_new(supplies, name, json_sprintf("%s%s", before ? before : "", text));
}

void draft_fill(struct draft *draft, const char *name, const char *value)
{
    cleanup_free char *text = json_dumps(draft->root, JSON_COMPACT);
    cleanup_buf struct buf filled = BUF_INIT(JSONC_MAX_BYTES);
    const char *rest = text;
    for (const char *found; (found = strstr(rest, name)); rest = found + strlen(name))
        buf_printf(&filled, "%.*s%s", (int)(found - rest), rest, value);
    buf_put_text(&filled, rest);
    json_decref(draft->root);
    draft->root = json_loads(buf_text(&filled), 0, NULL);
}

void registry_free(struct registry *registry)
{
    url_free(&registry->url);
    free(registry->authority);
    free(registry->plain);
    free(registry->user);
    free(registry->password);
}

static void split_login(struct registry *registry)
{
    char *rest = registry->url.userinfo;
    if (!rest)
        return;
    registry->user = url_decode(strsep(&rest, ":"));
    registry->password = rest ? url_decode(rest) : NULL;
}

bool draft_add_registry(struct draft *draft, const char *text, struct registry *registry)
{
    struct error ignored;
    struct url *url = &registry->url;
    if (url_parse(url, text, &ignored) < 0 || !starts_with(url->scheme, "http") || !url->port ||
        strpbrk(url->path, "\"'<>&\\")) {
        /* The text is not repeated: it may hold a password. */
        draft_warn(draft,
                   "your settings name a registry that is no http or https URL; it is left out");
        return false;
    }
    split_login(registry);
    registry->authority = host_with_port(url->host, url->port);
    bool shows_port = url->port_given || strchr(url->host, ':');
    registry->plain =
        xasprintf("%s://%s%.*s", url->scheme, shows_port ? registry->authority : url->host,
                  (int)strlen(url->path) - ends_with(url->path, "/"), url->path);
    /* A company's registry is usually on its own network, and the user chose it. */
    draft_allow(draft, json_pack("{ss ss sb}", "host", registry->authority, "methods", "read",
                                 "private", true));
    return true;
}

char *draft_add_token(struct draft *draft, const struct registry *registry, const char *name,
                      const char *secret)
{
    json_t *credentials = draft_object(draft, "credentials");
    char *chosen = name && !json_object_get(credentials, name)
                       ? xstrdup(name)
                       : xasprintf("RIEGEL_%s_TOKEN_%u", draft->name, ++draft->token_count);
    for (char *at = chosen; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
    json_object_set_new(credentials, chosen,
                        json_pack("{s{so} s[s]}", "from", "value", json_string_nocheck(secret),
                                  "hosts", registry->url.host));
    return chosen;
}

/* Looks for "machine HOST ... login USER ... password SECRET". */
static void find_in_netrc(char *text, const char *host, const char **user, const char **password)
{
    const char *const space = " \t\r\n";
    bool inside = false;
    char *rest = NULL;
    for (char *word = strtok_r(text, space, &rest); word; word = strtok_r(NULL, space, &rest)) {
        bool starts_entry = streq(word, "machine") || streq(word, "default");
        if (starts_entry && inside)
            return;
        bool has_value = streq(word, "machine") || streq(word, "login") || streq(word, "password");
        const char *value = has_value ? strtok_r(NULL, space, &rest) : NULL;
        if (starts_entry)
            inside = value && strcasecmp(value, host) == 0;
        else if (inside && value)
            *(streq(word, "login") ? user : password) = value;
    }
}

void draft_add_netrc_login(struct draft *draft, const struct registry *registry)
{
    const char *user = registry->user;
    const char *password = registry->password;
    cleanup_free char *path = draft_path(draft, "NETRC", ".netrc");
    cleanup_free char *netrc = user ? NULL : draft_read(draft, path);
    if (netrc)
        find_in_netrc(netrc, registry->url.host, &user, &password);
    if (!user || !*user || strpbrk(user, " \t\r\n"))
        return;
    bool token_as_user = !password || !*password;
    cleanup_free char *name =
        draft_add_token(draft, registry, NULL, token_as_user ? user : password);
    /* Go looks a host up with its port, and pip without. */
    const char *const machines[] = { registry->url.host,
                                     registry->url.port_given ? registry->authority : NULL };
    for (size_t i = 0; i < ARRAY_SIZE(machines) && machines[i]; i++) {
        if (token_as_user)
            draft_supply(draft, SUPPLY_DIR "/netrc", "machine %s login {{%s}} password \"\"\n",
                         machines[i], name);
        else
            draft_supply(draft, SUPPLY_DIR "/netrc", "machine %s login %s password {{%s}}\n",
                         machines[i], user, name);
    }
    draft_setenv(draft, "NETRC", SUPPLY_DIR "/netrc");
}
