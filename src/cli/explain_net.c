/* Explains the verdict on one request. */
#include "base/text.h"
#include "cli/explain.h"
#include "policy/net.h"

#include <ctype.h>

static char *hint_for(const struct policy *policy, const struct net_request *request,
                      const struct net_verdict *verdict, const struct url *url)
{
    const struct policy_rule *rule = verdict->rule;
    if (verdict->decision == POLICY_ALLOW || !rule->key)
        return NULL;
    if (rule->net && !verdict->quiet && rule->net->decision != POLICY_ALLOW)
        return explain_how_to_lift(rule);
    if (host_equal(request->host, "localhost")) {
        cleanup_free char *port = xasprintf("%u", request->port);
        return explain_how_to_add(policy, "network.forward", "forward", port);
    }
    bool usual = request->method && (request->port == 443 || request->port == 80);
    cleanup_free char *host = host_with_port(request->host, usual ? 0 : request->port);
    cleanup_free char *target =
        request->method ? xstrdup(host) : xasprintf("%s://%s", url->scheme, host);
    return explain_how_to_add(policy, "network.allow", verdict->is_read ? "net-read" : "net",
                              target);
}

/* In the gateway's order: the connection, then the request, then what its body holds. */
static struct net_verdict judge(const struct policy *policy, struct net_request *request,
                                const char **note)
{
    struct net_verdict host = policy_check_host(policy, request->host, request->port);
    if (host_equal(request->host, "localhost") && host.decision != POLICY_ALLOW) {
        *note = "; this is about the host's port, and the cell's own servers need no rule";
        return policy_check_forward(policy, request->port);
    }
    if (host.protocol != NET_HTTP) {
        *note = "; the stream is passed on unread";
        return host;
    }
    if (!request->method) {
        *note = "; a protocol other than HTTP needs a rule that names it";
        host.decision = host.decision == POLICY_ALLOW ? POLICY_DENY : host.decision;
        return host;
    }
    struct net_verdict verdict = policy_check_request(policy, request);
    if (verdict.needs == NET_NEEDS_REFS) {
        request->ref = "refs/heads/BRANCH";
        *note = "; each ref is judged, so name one with --ref";
    } else if (verdict.needs == NET_NEEDS_GRAPHQL) {
        request->graphql = GRAPHQL_QUERY;
        *note = "; that is for a query, so name a mutation with --mutation";
    }
    return verdict.needs == NET_NEEDS_NOTHING ? verdict : policy_check_request(policy, request);
}

static char *upper_case(const char *method, struct error *err)
{
    cleanup_free char *upper = xstrdup(method);
    for (char *at = upper; *at; at++) {
        if (!isalpha((unsigned char)*at) && *at != '-') {
            error_set(err, 0, "'%.80s' is not an HTTP method", method);
            error_hint(err, "write: riegel explain net [METHOD] URL");
            return NULL;
        }
        *at = (char)toupper((unsigned char)*at);
    }
    return take_ptr(&upper);
}

static void add_body(const struct args *args, struct net_request *request, struct url *url)
{
    const char *ref = args_value(args, "ref");
    request->mutation = args_value(args, "mutation");
    request->graphql = request->mutation ? GRAPHQL_MUTATION : GRAPHQL_UNREAD;
    if (ref) {
        request->deletes_ref = *ref == ':';
        request->ref = ref + request->deletes_ref;
    }
    if (ref && !ends_with(url->path, "/git-receive-pack")) {
        cleanup_free char *repository = url->path;
        url->path =
            xasprintf("%s%sgit-receive-pack", repository, ends_with(repository, "/") ? "" : "/");
    }
    request->path = url->path;
    if (ref || request->mutation)
        request->method = "POST";
    request->has_body = streq(request->method, "POST") || streq(request->method, "PUT") ||
                        streq(request->method, "PATCH");
}

json_t *explain_net(const struct args *args, const struct policy *policy, const char *method,
                    const char *text, struct error *err)
{
    cleanup_url struct url url = { 0 };
    cleanup_free char *upper = upper_case(method, err);
    if (!upper || url_parse(&url, text, err) < 0)
        return NULL;
    if (!url.port && *url.scheme) {
        error_set(err, 0, "'%s://' has no usual port; name one", url.scheme);
        return NULL;
    }
    struct net_request request = { .host = url.host,
                                   .port = url.port ? url.port : 443,
                                   .method = upper,
                                   .query = url.query,
                                   .upgrade = starts_with(url.scheme, "ws") };
    add_body(args, &request, &url);
    cleanup_free char *host = host_with_port(url.host, request.port);
    bool raw = *url.scheme && !starts_with(url.scheme, "http") && !request.upgrade;
    cleanup_free char *target =
        raw ? xstrdup(host) : xasprintf("%s %s%s", request.method, host, url.path);
    request.method = raw ? NULL : request.method;

    const char *note = "";
    struct net_verdict verdict = judge(policy, &request, &note);
    cleanup_free char *why = net_verdict_why(policy, &request, &verdict);
    bool unanswered =
        verdict.decision == POLICY_ASK && policy->ask.unattended && !policy->ask.approver.count;
    cleanup_free char *reason =
        xasprintf("%s%s%s", why, note, unanswered ? "; unattended, that is a denial" : "");
    cleanup_free char *hint = hint_for(policy, &request, &verdict, &url);
    return explanation_to_json(&(struct explanation){ policy_decision_name(verdict.decision),
                                                      target, verdict.rule, NULL, reason, hint });
}
