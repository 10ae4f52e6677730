/* Reads network rules, pins and the proxy. */
#include "base/text.h"
#include "policy/glob.h"
#include "policy/net.h"
#include "policy/read.h"

#include <ctype.h>
#include <strings.h>

static const char *const protocols[] = { "http", "tls", "tcp", NULL };

void net_rule_free(struct net_rule *net)
{
    if (!net)
        return;
    struct strv *lists[] = { &net->methods,  &net->paths,      &net->loose_paths, &net->git_repos,
                             &net->git_push, &net->git_except, &net->mutations };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        strv_free(lists[i]);
    free(net->host);
    free(net->model);
    json_decref(net->internal);
    free(net);
}

static char *unless(struct reader *reader, const char *problem, const char *text)
{
    problem = problem ? problem : glob_problem(text);
    if (problem)
        error_set(reader->err, 0, "'%.200s' can never match: %s", text, problem);
    return problem ? NULL : xstrdup(text);
}

char *read_url_pattern(struct reader *reader, const char *text)
{
    if (*text != '/')
        return unless(reader, "a path starts with '/'", text);
    if (strpbrk(text, "?#"))
        return unless(reader, "rules see the path without its query", text);
    cleanup_free char *path = xmalloc(strlen(text) + 1);
    if (!url_normalise_path(cursor_of(text, strlen(text)), path))
        return unless(reader, "write a space as %20 and a percent sign as %25", text);
    cleanup_free char *loose = url_loosen_path(path);
    return unless(reader, loose ? NULL : "it hides a '..' or a '?'", path);
}

static char *read_method(struct reader *reader, const char *text)
{
    if (strcasecmp(text, "read") == 0)
        return unless(reader, "write \"methods\": \"read\", without the brackets", text);
    cleanup_free char *method = xstrdup(text);
    for (char *at = method; *at; at++) {
        if (!isalpha((unsigned char)*at) && *at != '-')
            return unless(reader, "it is not an HTTP method; leave \"methods\" out for all", text);
        *at = (char)toupper((unsigned char)*at);
    }
    return take_ptr(&method);
}

static char *read_repository(struct reader *reader, const char *text)
{
    cleanup_free char *name = xstrdup(text + strspn(text, "/"));
    while (ends_with(name, "/"))
        name[strlen(name) - 1] = '\0';
    if (!net_repository_trim(name) || !*name || strpbrk(name, ": ") || strstr(name, "//"))
        return unless(reader, "write the repository's path on the host, such as 'acme/app'", text);
    return unless(reader, NULL, name);
}

static char *read_ref(struct reader *reader, const char *text)
{
    bool whole = starts_with(text, "refs/") || starts_with(text, "**");
    return unless(reader, whole ? NULL : "write the whole ref, such as 'refs/heads/main'", text);
}

static char *read_mutation(struct reader *reader, const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_*", *at))
            return unless(reader, "it is not the name of a GraphQL field", text);
    return xstrdup(text);
}

/* An empty list would read as "nothing" and act as "everything". */
static int read_filled(struct reader *reader, const json_t *object, const char *name,
                       text_reader *read, struct strv *list)
{
    if (read_texts(reader, object, name, read, list) < 0)
        return -1;
    if (!json_object_get(object, name) || list->count)
        return 0;
    error_set(reader->err, 0, "an empty \"%s\" can never match", name);
    return error_hint(reader->err, "leave the key out to cover all");
}

static int read_scheme(struct reader *reader, struct net_rule *net, const char *scheme)
{
    static const struct {
        const char *scheme;
        enum net_protocol protocol;
    } known[] = { { "", NET_HTTP },    { "https", NET_HTTP }, { "http", NET_HTTP },
                  { "wss", NET_HTTP }, { "ws", NET_HTTP },    { "tls", NET_TLS },
                  { "tcp", NET_TCP },  { "ssh", NET_TCP } };
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        net->protocol = known[i].protocol;
        if (streq(known[i].scheme, scheme))
            return 0;
    }
    error_set(reader->err, 0, "unknown scheme '%s://'", scheme);
    return error_hint(reader->err, "write 'tcp://HOST:PORT' for a protocol other than HTTP");
}

static void add_path_prefix(struct net_rule *net, const char *path)
{
    if (strchr(path, '*')) {
        strv_add(&net->paths, path);
    } else if (!streq(path, "/")) {
        cleanup_free char *prefix = xstrndup(path, strlen(path) - ends_with(path, "/"));
        strv_push(&net->paths, glob_quote(prefix));
        strv_push(&net->paths, xasprintf("%s/**", net->paths.items[0]));
    }
}

static int read_target(struct reader *reader, struct net_rule *net, const json_t *value)
{
    const char *text = read_text(reader, value, "a host, or an object with a \"host\"");
    cleanup_url struct url url = { 0 };
    if (!text || url_parse_pattern(&url, text, reader->err) < 0 ||
        read_scheme(reader, net, url.scheme) < 0)
        return -1;
    struct address address;
    if (!*url.scheme && address_parse(url.host, &address) && url.path[1] &&
        !url.path[1 + strspn(url.path + 1, "0123456789")] && !url.port_given)
        return error_set(reader->err, 0, "'%.200s': ranges of addresses are not supported", text);
    net->host = xstrdup(url.host);
    /* A scheme does not narrow a refusal: the same server may answer on another port. */
    bool any_port = net->decision != POLICY_ALLOW && !url.port_given && net->protocol == NET_HTTP;
    net->port = any_port ? 0 : url.port;
    add_path_prefix(net, url.path);
    for (size_t i = 0; i < net->paths.count; i++) {
        cleanup_free char *checked = read_url_pattern(reader, net->paths.items[i]);
        if (!checked)
            return -1;
    }
    return 0;
}

static int read_methods(struct reader *reader, struct net_rule *net, const json_t *object)
{
    const json_t *methods = read_member(reader, object, "methods");
    net->reads = json_is_string(methods) && streq(json_string_value(methods), "read");
    if (methods && !net->reads && !json_is_array(methods))
        return error_set(reader->err, 0,
                         "expected \"read\", or a list such as [\"GET\", \"POST\"]");
    return net->reads ? 0 : read_filled(reader, object, "methods", read_method, &net->methods);
}

static int read_git(struct reader *reader, struct net_rule *net, json_t *git)
{
    static const char *const names[] = { "repos", "push", "delete", "", "except", NULL };
    net->git = git != NULL;
    if (git && (read_object(reader, git, names) < 0 ||
                read_filled(reader, git, "repos", read_repository, &net->git_repos) < 0 ||
                read_texts(reader, git, "push", read_ref, &net->git_push) < 0 ||
                read_texts(reader, git, "except", read_ref, &net->git_except) < 0 ||
                read_flag(reader, git, "delete", &net->git_delete) < 0))
        return -1;
    return 0;
}

static int read_graphql(struct reader *reader, struct net_rule *net, json_t *graphql)
{
    static const char *const names[] = { "mutations", NULL };
    net->graphql = graphql != NULL;
    if (graphql && read_object(reader, graphql, names) < 0)
        return -1;
    return read_texts(reader, graphql, "mutations", read_mutation, &net->mutations);
}

static int read_fields(struct reader *reader, struct net_rule *net, json_t *object)
{
    static const char *const names[] = { "host",    "methods",  "paths",   "git",
                                         "graphql", "protocol", "private", "",
                                         "model",   "internal", NULL };
    if (read_object(reader, object, names) < 0)
        return -1;
    if (!json_object_get(object, "host"))
        return error_set(reader->err, 0, "the rule has no \"host\"");
    if (read_target(reader, net, read_member(reader, object, "host")) < 0)
        return -1;
    if (net->paths.count && read_member(reader, object, "paths"))
        return error_set(reader->err, 0, "\"host\" has a path already; give it in one place");
    const json_t *protocol = read_member(reader, object, "protocol");
    int choice = protocol ? read_choice(reader, protocol, protocols) : (int)net->protocol;
    if (choice < 0 || read_methods(reader, net, object) < 0 ||
        read_filled(reader, object, "paths", read_url_pattern, &net->paths) < 0 ||
        read_git(reader, net, read_member(reader, object, "git")) < 0 ||
        read_graphql(reader, net, read_member(reader, object, "graphql")) < 0 ||
        read_flag(reader, object, "private", &net->private) < 0)
        return -1;
    net->protocol = (enum net_protocol)choice;
    const char *model = json_string_value(json_object_get(object, "model"));
    net->model = model ? xstrdup(model) : NULL;
    net->internal = json_incref(json_object_get(object, "internal"));
    return 0;
}

bool net_rule_is_whole(const struct net_rule *net)
{
    return !net->reads && !net->methods.count && !net->paths.count && !net->git && !net->graphql;
}

static int check_sense(struct reader *reader, const struct net_rule *net)
{
    if (net->protocol != NET_HTTP && !net_rule_is_whole(net)) {
        error_set(reader->err, 0,
                  "methods, paths, git and graphql cannot be seen in \"%s\" traffic",
                  protocols[net->protocol]);
        return error_hint(reader->err, "remove them, or remove \"protocol\"");
    }
    if (net->protocol == NET_TCP && !net->port && net->decision != POLICY_DENY)
        return error_set(reader->err, 0, "a tcp rule needs a port, as in '%s:5432'", net->host);
    if (net->private && streq(net->host, "*")) {
        error_set(reader->err, 0, "'*' is any public host, and cannot be \"private\"");
        return error_hint(reader->err, "name the private hosts, as in '*.corp.example'");
    }
    return 0;
}

static void put_list(json_t *object, const char *name, const struct strv *list)
{
    if (list->count)
        json_object_set_new(object, name, json_of_strv(list));
}

/* Setting a member to NULL does nothing. */
static json_t *normal_form(const struct net_rule *net, const char *target)
{
    json_t *git = net->git ? json_object() : NULL;
    put_list(git, "repos", &net->git_repos);
    put_list(git, "push", &net->git_push);
    put_list(git, "except", &net->git_except);
    json_object_set(git, "delete", net->git_delete ? json_true() : NULL);
    json_t *graphql = net->graphql ? json_object() : NULL;
    put_list(graphql, "mutations", &net->mutations);

    cleanup_json json_t *form = json_pack("{ss}", "host", target);
    json_object_set_new(form, "methods", net->reads ? json_string("read") : NULL);
    put_list(form, "methods", &net->methods);
    put_list(form, "paths", &net->paths);
    json_object_set_new(form, "git", git);
    json_object_set_new(form, "graphql", graphql);
    json_object_set_new(form, "protocol",
                        net->protocol != NET_HTTP ? json_string(protocols[net->protocol]) : NULL);
    json_object_set(form, "private", net->private ? json_true() : NULL);
    json_object_set_new(form, "model", net->model ? json_string(net->model) : NULL);
    json_object_set(form, "internal", net->internal);
    return json_object_size(form) == 1 ? json_string(target) : take_ptr(&form);
}

int read_net_rule(struct reader *reader, struct policy_rule *rule)
{
    struct net_rule *net = rule->net = xcalloc(1, sizeof *net);
    enum key_effect effect = rule->key->effect;
    net->decision = effect == KEY_WIDENS ? POLICY_ALLOW
                    : effect == KEY_ASKS ? POLICY_ASK
                                         : POLICY_DENY;
    const struct jsonc_span *start = reader->at;
    if ((json_is_object(rule->json) ? read_fields(reader, net, rule->json)
                                    : read_target(reader, net, rule->json)) < 0)
        return -1;
    reader->at = start;
    if (check_sense(reader, net) < 0)
        return -1;
    for (size_t i = 0; i < net->paths.count; i++)
        strv_push(&net->loose_paths, url_loosen_path(net->paths.items[i]));
    rule->text = host_with_port(net->host, net->port);
    json_decref(rule->json);
    rule->json = normal_form(net, rule->text);
    return 0;
}

char *read_host_pattern(struct reader *reader, const char *text)
{
    cleanup_url struct url url = { 0 };
    if (url_parse_pattern(&url, text, reader->err) < 0)
        return NULL;
    if (!streq(url.path, "/"))
        return unless(reader, "only a host belongs here, without a path", text);
    return xstrdup(url.host);
}

int read_host(struct reader *reader, struct policy_rule *rule)
{
    const char *text = read_text(reader, rule->json, "a host");
    char *host = text ? read_host_pattern(reader, text) : NULL;
    if (!host)
        return -1;
    rule_set_text(rule, host);
    return 0;
}

int read_pin(struct reader *reader, struct policy_rule *rule)
{
    char host[HOST_SIZE];
    struct address address;
    if (!host_normalise(cursor_of(rule->text, strlen(rule->text)), host) ||
        address_parse(host, &address))
        return error_set(reader->err, 0, "'%.200s' is not one host's name, without a port",
                         rule->text);
    const char *text = read_text(reader, rule->json, "an IP address");
    char normal[HOST_SIZE];
    if (!text)
        return -1;
    if (!host_normalise(cursor_of(text, strlen(text)), normal) || !address_parse(normal, &address))
        return error_set(reader->err, 0, "'%.200s' is not an IP address", text);
    rule_set_text(rule, xstrdup(normal));
    rule->value = rule->text;
    rule->text = xstrdup(host);
    return 0;
}

int read_proxy(struct reader *reader, struct policy_rule *rule)
{
    if (!json_is_string(rule->json))
        return read_expected(reader, "a URL", rule->json);
    const char *text = json_string_value(rule->json);
    cleanup_url struct url url = { 0 };
    if (!*text || (url_parse(&url, text, reader->err) == 0 && streq(url.path, "/") && !url.query &&
                   (!*url.scheme || streq(url.scheme, "http") || streq(url.scheme, "https"))))
        return 0;
    /* The text is not repeated: it may hold a password. */
    error_set(reader->err, 0, "expected a URL such as \"http://proxy.example:3128\"");
    return error_hint(reader->err, "escape '/', '?' and '#' in a password as %%2F, %%3F and %%23");
}
