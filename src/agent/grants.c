/* Builds an agent's preset: the hosts that it may reach, and the credentials that go there. */
#include "agent/login.h"
#include "agent/secrets.h"
#include "agent/setup.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

json_t *grant_host(struct setup *setup, const char *host, json_t *paths)
{
    json_t *network = member(setup->preset, "network");
    if (!member(network, "allow"))
        json_object_set_new(network, "allow", json_array());
    json_t *rule = json_pack("{ss sO*}", "host", host, "paths", paths);
    json_array_append_new(member(network, "allow"), rule);
    return rule;
}

void grant_quiet(struct setup *setup, json_t *rule)
{
    document_append(member(setup->preset, "network"), "quiet", rule);
}

void grant_variable(struct setup *setup, const char *name, const char *value)
{
    if (value)
        json_object_set_new(member_made(setup->preset, "env", "set"), name, json_string(value));
}

int endpoint_parse(struct endpoint *endpoint, const char *url, const char *origin,
                   struct error *err)
{
    /* The parser's own message would repeat the URL, and with it a password. */
    cleanup_url struct url parts = { 0 };
    if (url_parse(&parts, url, err) < 0 || strchr(parts.host, '*') ||
        !(streq(parts.scheme, "https") || streq(parts.scheme, "http")) ||
        strpbrk(parts.path, "*[\\") ||
        !text_copy(endpoint->path, sizeof endpoint->path, parts.path)) {
        error_set(err, 0, "%s is not a usable URL", origin);
        return error_hint(err, "write it as https://HOST[:PORT][/PATH]");
    }
    if (parts.userinfo) {
        error_set(err, 0, "%s holds a user name or a password, which would enter the cell", origin);
        return error_hint(err, "give the key in the agent's own variable or setting for it");
    }
    for (size_t end = strlen(endpoint->path); end && endpoint->path[end - 1] == '/';)
        endpoint->path[--end] = '\0';
    bool is_ipv6 = strchr(parts.host, ':');
    snprintf(endpoint->host, sizeof endpoint->host, "%s%.253s%s", is_ipv6 ? "[" : "", parts.host,
             is_ipv6 ? "]" : "");
    if (parts.port == 443)
        text_copy(endpoint->authority, sizeof endpoint->authority, endpoint->host);
    else
        snprintf(endpoint->authority, sizeof endpoint->authority, "%s:%u", endpoint->host,
                 parts.port);
    return 0;
}

/* Other providers put a version or a deployment's name between the base URL and the path. */
static json_t *model_paths(const struct setup *setup, const struct endpoint *endpoint)
{
    json_t *paths = json_array();
    size_t index;
    json_t *path;
    json_array_foreach (member(setup->data, "model_paths"), index, path)
        json_array_append_new(paths, json_sprintf("%s%s%s", endpoint->path,
                                                  endpoint->is_custom ? "/**" : "",
                                                  json_string_value(path)));
    return paths;
}

int grant_model(struct setup *setup, struct endpoint *endpoint, const char *usual,
                const char *custom, const char *origin, struct error *err)
{
    struct endpoint vendor;
    if (endpoint_parse(&vendor, usual, origin, err) < 0 ||
        endpoint_parse(endpoint, custom && !setup->defaults_only ? custom : usual, origin, err) < 0)
        return -1;
    endpoint->is_custom =
        !streq(endpoint->authority, vendor.authority) || !streq(endpoint->path, vendor.path);
    cleanup_json json_t *paths = model_paths(setup, endpoint);
    json_t *rule = grant_host(setup, endpoint->authority, paths);
    json_object_set_new(rule, "model", json_string(setup->name));
    if (endpoint->is_custom)
        json_object_set_new(rule, "private", json_true());
    return 0;
}

void grant_account(struct setup *setup)
{
    json_t *account = member(setup->data, "account");
    json_t *rule = grant_host(setup, member_text(account, "host"), member(account, "paths"));
    json_object_set_new(rule, "methods", json_string("read"));
}

/* Takes `from`. A name that is asked for again gains the host. */
static void add_credential(struct setup *setup, const char *name, json_t *from, const char *host,
                           const char *header)
{
    json_t *credentials = member_made(setup->preset, "credentials");
    cleanup_json json_t *source = from;
    if (source && !member(credentials, name))
        json_object_set_new(credentials, name,
                            json_pack("{sO ss}", "from", source, "header", header));
    const char *its_header = member_text(credentials, name, "header");
    if (its_header && strcasecmp(its_header, header) == 0)
        document_append(member(credentials, name), "hosts", json_string(host));
}

void grant_login(struct setup *setup, const char *host, json_t *paths)
{
    struct agent_login *login = setup->login;
    add_credential(setup, login->name, json_pack("{ss}", "agent", login->origin), host,
                   "authorization");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        strv_push(&login->hosts,
                  *host == '[' ? xstrndup(host + 1, strlen(host) - 2) : xstrdup(host));
        strv_add(&login->paths, json_string_value(json_array_get(paths, i)));
    }
}

void grant_login_to_model(struct setup *setup, const struct endpoint *endpoint)
{
    cleanup_json json_t *paths = model_paths(setup, endpoint);
    grant_login(setup, endpoint->host, paths);
}

void grant_secret(struct setup *setup, const char *name, const char *value, const char *host,
                  const char *header)
{
    add_credential(setup, name, json_pack("{ss}", "value", value), host, header);
}

bool grant_key(struct setup *setup, const char *name, const char *host, const char *header)
{
    const char *value = setup_variable(setup, name);
    if (value && member(setup->variables, name))
        grant_secret(setup, name, value, host, header);
    else if (value)
        add_credential(setup, name, json_pack("{ss}", "env", name), host, header);
    return value != NULL;
}

static bool names_tainted_file(const struct places *places, const char *word)
{
    const char *in_home = starts_with(word, "~/")         ? word + 2
                          : starts_with(word, "$HOME/")   ? word + 6
                          : starts_with(word, "${HOME}/") ? word + 8
                                                          : NULL;
    if (!in_home && *word != '/')
        return false;
    cleanup_free char *path = path_clean(places->home, in_home ? in_home : word);
    return taint_on_way(places, path);
}

int grant_key_command(struct setup *setup, const char *name, const char *command, const char *host,
                      const char *header, struct error *err)
{
    cleanup_free char *words = xstrdup(command);
    char *rest = words;
    for (const char *word; (word = strsep(&rest, " \t\n\"';|&()<>="));) {
        if (names_tainted_file(setup->places, word)) {
            error_set(err, 0,
                      "the command that prints %s's key uses '%s', which a cell could have "
                      "written",
                      setup->name, word);
            return error_hint(err,
                              "move it out of every folder that a cell can write; " TAINT_WAY_BACK);
        }
    }
    add_credential(setup, name, json_pack("{s[sss]}", "command", "sh", "-c", command), host,
                   header);
    return 0;
}

const char *grant_placeholder(struct setup *setup, const char *name)
{
    const struct agent_launch *launch = setup->launch;
    const char *placeholder = launch ? launch->placeholder(launch->context, name) : NULL;
    if (placeholder)
        strv_add(&setup->placeholders, placeholder);
    return placeholder;
}

/* Two servers of one name, in different scopes, may have different tokens. */
static char *header_credential_name(const char *owner, const char *header, const char *host)
{
    cleanup_free char *place = xasprintf("%s %s %s", owner, header, host);
    char *name = xasprintf("RIEGEL_%.40s_%.6s", owner, digest_of(place, strlen(place)).hex);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
    return name;
}

/* The NAME of "$NAME", "${NAME}" or "${NAME:-}", or NULL. */
static char *referenced_variable(const char *text)
{
    if (*text++ != '$')
        return NULL;
    text += *text == '{';
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length && !isdigit((unsigned char)*text) ? xstrndup(text, length) : NULL;
}

static void grant_header(struct setup *setup, const char *header, json_t *value, const char *owner,
                         const char *host)
{
    const char *text = json_string_value(value);
    const char *space = strchr(text, ' ');
    const char *token = space && strcasecmp(header, "authorization") == 0 ? space + 1 : text;
    cleanup_free char *variable = referenced_variable(token);
    if (variable) {
        grant_key(setup, variable, host, header);
    } else if (secret_is_likely(header, token)) {
        cleanup_free char *name = header_credential_name(owner, header, host);
        grant_secret(setup, name, token, host, header);
        const char *placeholder = grant_placeholder(setup, name);
        cleanup_free char *disguised =
            xasprintf("%.*s%s", (int)(token - text), text, placeholder ? placeholder : "withheld");
        json_string_set(value, disguised);
    }
}

void grant_headers(struct setup *setup, json_t *headers, const char *owner, const char *host)
{
    const char *header;
    json_t *value;
    json_object_foreach (headers, header, value)
        if (document_text(value))
            grant_header(setup, header, value, owner, host);
}

void grant_header_lines(struct setup *setup, const char *variable, const char *host)
{
    const char *value = setup_variable(setup, variable);
    if (!value)
        return;
    /* Copilot also takes a backslash and an n for the end of a line. */
    cleanup_free char *lines = xstrdup(value);
    for (char *at; (at = strstr(lines, "\\n"));)
        at[0] = at[1] = '\n';
    cleanup_json json_t *headers = json_object();
    char *rest = lines;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        const char *name = strsep(&line, ":");
        if (line)
            json_object_set_new(headers, name + strspn(name, " "),
                                json_string(line + strspn(line, " ")));
    }
    grant_headers(setup, headers, variable, host);

    cleanup_buf struct buf text = BUF_INIT(DOCUMENT_MAX_BYTES);
    const char *name;
    json_t *content;
    json_object_foreach (headers, name, content)
        buf_printf(&text, "%s%s: %s", text.length ? "\n" : "", name, json_string_value(content));
    if (setup->launch)
        setup_set_variable(setup, variable, buf_text(&text));
}
