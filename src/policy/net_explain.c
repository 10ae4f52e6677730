/* Puts a network verdict into words. */
#include "base/text.h"
#include "policy/net_index.h"

static char *target_of(const struct net_request *request)
{
    return host_with_port(request->host,
                          request->port == 443 || request->port == 80 ? 0 : request->port);
}

static char *action_of(const struct net_request *request)
{
    if (request->ref)
        return xasprintf("%s %.200s", request->deletes_ref ? "deleting" : "a push to",
                         request->ref);
    if (request->graphql == GRAPHQL_MUTATION && request->mutation)
        return xasprintf("the mutation %.200s", request->mutation);
    if (request->graphql == GRAPHQL_INVALID)
        return xstrdup("a GraphQL request that cannot be read");
    const char *extra = request->upgrade                                     ? " with an upgrade"
                        : request->has_body && streq(request->method, "GET") ? " with a body"
                                                                             : "";
    return xasprintf("%.20s %.200s%s", request->method, request->path, extra);
}

static char *why_no_rule(const struct policy *policy, const struct net_request *request)
{
    cleanup_free char *target = target_of(request);
    if (!request->method ||
        policy_check_host(policy, request->host, request->port).decision != POLICY_ALLOW)
        return xasprintf("no rule allows %s", target);
    cleanup_free char *action = action_of(request);
    return xasprintf("the rules for %s do not allow %s", target, action);
}

char *net_verdict_why(const struct policy *policy, const struct net_request *request,
                      const struct net_verdict *verdict)
{
    const struct policy_rule *rule = verdict->rule;
    if (rule == &net_address_rule) {
        struct address address = { 0 };
        if (!policy_find_pin(policy, request->host, &address))
            address_parse(request->host, &address);
        return xasprintf("%s is a %s address, which is always refused", request->host,
                         address_class_name(address_classify(&address)));
    }
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    if (verdict->decision == POLICY_ALLOW)
        return xasprintf("the rule '%s' (%s) allows it", rule->name, origin);
    if (rule->net && !verdict->quiet && rule->net->decision != POLICY_ALLOW)
        return xasprintf("the rule '%s' (%s) %s", rule->name, origin,
                         rule->net->decision == POLICY_ASK ? "asks first" : "forbids it");
    cleanup_free char *why = why_no_rule(policy, request);
    if (starts_with(rule->name, "lock "))
        return xasprintf("%s, and the managed policy locks '%s' (%s)", why, rule->text, origin);
    return take_ptr(&why);
}

char *net_verdict_ask(const struct policy *policy, const struct net_request *request,
                      const struct net_verdict *verdict)
{
    const struct policy_rule *rule = verdict->rule;
    bool forbidden = rule == &net_address_rule ||
                     (rule->net && rule->net->decision == POLICY_DENY && !verdict->quiet);
    if (verdict->decision == POLICY_ALLOW || forbidden ||
        (verdict->decision == POLICY_DENY && policy_lock_on(policy, "network.allow")))
        return NULL;
    cleanup_free char *target = target_of(request);
    cleanup_free char *word = text_shell_word(target);
    return xasprintf("riegel ask --%s %s", verdict->is_read ? "net-read" : "net", word);
}
