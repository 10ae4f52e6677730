/* Makes the user's MCP servers work in the cell, or says what they lack. */
#include "agent/secrets.h"
#include "agent/setup.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/net.h"

/* Commands that fetch the server before they run it. */
static const struct launcher {
    const char *program, *preset;
} launchers[] = {
    { "npx", "npm" },  { "pnpx", "npm" }, { "bunx", "npm" },
    { "pnpm", "npm" }, { "uvx", "pypi" }, { "pipx", "pypi" },
};

static void grant_http_server(struct setup *setup, const char *name, json_t *server)
{
    const char *url = member_text(server, "url");
    struct endpoint endpoint;
    struct error err;
    if (endpoint_parse(&endpoint, url, "its address", &err) < 0) {
        setup_notice(setup, "the MCP server '%s' is closed to the cell: %s", name, err.message);
        return;
    }
    /* An SSE server names another path for the client's messages. */
    const char *type = member_text(server, "type");
    bool whole_host = !*endpoint.path || (type && streq(type, "sse"));
    cleanup_json json_t *paths = whole_host
                                     ? NULL
                                     : json_pack("[s s+ s+ s]", endpoint.path, endpoint.path, "/",
                                                 endpoint.path, "/**", "/.well-known/**");
    json_t *rule = grant_host(setup, endpoint.authority, paths);
    json_object_set_new(rule, "private", json_true());
    json_object_set_new(rule, "internal", json_pack("{ss}", "mcp", name));

    cleanup_free char *owner = xasprintf("MCP %s", name);
    cleanup_free char *place = xasprintf("%s %s", owner, endpoint.path);
    grant_headers(setup, member(server, "headers"), place, endpoint.host);
    grant_headers(setup, member(server, "http_headers"), place, endpoint.host);
    const char *variable = member_text(server, "bearer_token_env_var");
    if (variable)
        grant_key(setup, variable, endpoint.host, "authorization");
    const char *header;
    json_t *value;
    json_object_foreach (member(server, "env_http_headers"), header, value)
        if (document_text(value))
            grant_key(setup, document_text(value), endpoint.host, header);
}

static bool has_registry(const struct policy *policy, const struct launcher *launcher)
{
    POLICY_FOREACH (preset, &policy->presets)
        if (streq(preset->text, launcher->preset))
            return true;
    return false;
}

static void check_command(struct setup *setup, const char *what, const char *command)
{
    const char *program = path_base(command);
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
        if (streq(program, launchers[i].program) &&
            !has_registry(setup->launch->policy, &launchers[i]))
            setup_notice(setup,
                         "%s starts with %s, whose registry is closed; add to your policy: "
                         "\"presets\": [\"%s\"]",
                         what, program, launchers[i].preset);
    if (streq(program, "docker") || streq(program, "podman"))
        setup_notice(setup,
                     "%s starts with %s, which does not work in a cell; use the server's "
                     "HTTP address or its package",
                     what, program);
}

static void check_path(struct setup *setup, const char *what, const char *word, bool is_command)
{
    cleanup_free char *real = word && *word == '/' ? realpath(word, NULL) : NULL;
    if (!real || setup->launch->shows(setup->launch->context, real))
        return;
    cleanup_free char *folder = is_command ? path_parent(real) : xstrdup(real);
    setup_notice(setup,
                 "%s needs '%s', which the cell cannot see; add to your policy: \"files\": { "
                 "\"read\": [\"%s\"] }",
                 what, word, folder);
}

static void check_variable(struct setup *setup, const char *what, const char *name)
{
    const char *value = name ? setup_variable(setup, name) : NULL;
    if (!value || setup->launch->variable(setup->launch->context, name))
        return;
    if (secret_is_likely(name, value))
        setup_notice(setup,
                     "%s does not get its token %s; to give it a placeholder, add to your policy: "
                     "\"credentials\": { \"%s\": { \"from\": { \"env\": \"%s\" }, \"hosts\": "
                     "[\"HOST\"] } }",
                     what, name, name, name);
    else
        setup_notice(setup,
                     "%s does not get the variable %s; add to your policy: \"env\": { "
                     "\"pass\": [\"%s\"] }",
                     what, name, name);
}

static void check_references(struct setup *setup, const char *what, const char *text)
{
    for (const char *at = text; at && (at = strstr(at, "${")); at += 2) {
        cleanup_free char *name = xstrndup(at + 2, strcspn(at + 2, ":}"));
        check_variable(setup, what, name);
    }
}

static void fit_stdio_server(struct setup *setup, const char *what, json_t *server)
{
    check_command(setup, what, member_text(server, "command"));
    check_path(setup, what, member_text(server, "command"), true);
    size_t index;
    json_t *value;
    json_array_foreach (member(server, "args"), index, value) {
        check_path(setup, what, document_text(value), false);
        check_references(setup, what, document_text(value));
    }
    json_array_foreach (member(server, "env_vars"), index, value)
        check_variable(setup, what, document_text(value));
    const char *name;
    json_object_foreach (member(server, "env"), name, value) {
        const char *placeholder = grant_placeholder(setup, name);
        if (placeholder)
            json_string_set(value, placeholder);
        check_references(setup, what, document_text(value));
    }
}

void mcp_survey(struct setup *setup, json_t *servers, bool tainted)
{
    const char *name;
    json_t *server;
    json_object_foreach (servers, name, server) {
        if (json_is_false(member(server, "enabled")) || json_is_true(member(server, "disabled")))
            continue;
        if (member_text(server, "url") && !tainted && !setup->defaults_only)
            grant_http_server(setup, name, server);
        if (!setup->launch)
            continue;
        cleanup_free char *what = xasprintf("the MCP server '%s'", name);
        /* Advice on what to open must not come from a cell. */
        if (member_text(server, "command") && !tainted)
            fit_stdio_server(setup, what, server);
        setup_scrub(setup, server, what);
    }
    mcp_wrap(servers);
}

void mcp_wrap(json_t *servers)
{
    const char *name;
    json_t *server;
    json_object_foreach (servers, name, server) {
        const char *command = member_text(server, "command");
        if (!command || streq(command, INSIDE_PROGRAM))
            continue;
        json_t *args = json_pack("[ssss]", "mcp", name, "--", command);
        json_array_extend(args, member(server, "args"));
        json_object_set_new(server, "args", args);
        json_object_set_new(server, "command", json_string(INSIDE_PROGRAM));
    }
}
