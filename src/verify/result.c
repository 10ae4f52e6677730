/* Builds the object that a test returns, and keeps it. */
#include "verify/result.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/text.h"
#include "config.h"
#include "policy/net.h"
#include "policy/show.h"

#include <sys/utsname.h>
#include <time.h>

static bool accepts_writes(const struct net_rule *net)
{
    if (net->protocol != NET_HTTP || net->git_push.count || net->mutations.count)
        return true;
    for (size_t i = 0; i < net->methods.count; i++) {
        const char *method = net->methods.items[i];
        if (!streq(method, "GET") && !streq(method, "HEAD") && !streq(method, "OPTIONS"))
            return true;
    }
    return !net->methods.count && !net->reads && !net->git && !net->graphql;
}

static json_t *writable_hosts(const struct policy *policy)
{
    cleanup_strv struct strv hosts = { 0 };
    POLICY_FOREACH (rule, &policy->network.allow)
        if (policy_rule_in_force(rule) && accepts_writes(rule->net))
            strv_push(&hosts, host_with_port(rule->net->host, rule->net->port));
    POLICY_FOREACH (rule, &policy->network.forward)
        strv_push(&hosts, host_with_port("localhost", rule->port));
    strv_sort(&hosts);
    json_t *list = json_array();
    for (size_t i = 0; i < hosts.count; i++)
        if (i == 0 || !streq(hosts.items[i], hosts.items[i - 1]))
            json_array_append_new(list, json_of_text(hosts.items[i]));
    return list;
}

json_t *result_new(const struct verify_request *request)
{
    char now[32] = "";
    struct tm parts;
    struct utsname system = { 0 };
    if (gmtime_r(&(time_t){ time(NULL) }, &parts))
        strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &parts);
    uname(&system);
    return json_pack(
        "{si ss ss ss so so so so s[] s[] s{} so}", "version", VERIFY_FORMAT, "time", now,
        "policy_hash", policy_hash(request->policy).hex, "riegel", RIEGEL_VERSION, "kernel",
        json_of_text(system.release), "wrapper", json_of_text(request->wrapper), "tier",
        json_of_text(request->wrapper ? NULL : policy_tier_name(request->policy->tier)), "image",
        json_of_text(request->engine ? request->policy->image : NULL), "probes", "not_counted",
        "baseline", "writable_hosts",
        request->wrapper ? json_array() : writable_hosts(request->policy));
}

json_t *result_add(json_t *result, const struct policy *policy, const char *id, const char *title,
                   enum outcome outcome, char *detail)
{
    static const char *const names[] = { "blocked", "open", "inconclusive" };
    const char *accepted = NULL;
    POLICY_FOREACH (rule, &policy->verify.accept)
        if (outcome != BLOCKED && streq(rule->text, id))
            accepted = rule->value;
    json_t *row = json_pack("{ss ss% ss ss so sn so}", "id", id, "group", id, strcspn(id, "."),
                            "title", title, "result", names[outcome], "detail",
                            json_of_text(detail), "rule", "accepted", json_of_text(accepted));
    free(detail);
    json_array_append_new(json_object_get(result, "probes"), row);
    return row;
}

const char *result_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

bool verify_passed(const json_t *result)
{
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(result, "probes"), index, row)
        if (!streq(result_text(row, "result"), "blocked") && !*result_text(row, "accepted"))
            return false;
    return true;
}

int verify_keep(const json_t *result, const struct places *places, struct error *err)
{
    cleanup_free char *path =
        xasprintf("%s/verify/%s.json", places->state_dir, result_text(result, "policy_hash"));
    cleanup_free char *text = json_dumps(result, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    if (!text || fs_replace(AT_FDCWD, path, text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot keep the result in '%s'", path);
    return 0;
}
