/* A normalised URL stays as it is, and none gets from under an allowed path to a denied one. */
#include "base/text.h"
#include "policy/net.h"
#include "policy/parse.h"

static const char rules[] = "{\"network\": {\"allow\": [{\"host\": \"*\", \"paths\": "
                            "[\"/v1/**\"]}, {\"host\": \"g\", \"git\": {}}],"
                            "\"deny\": [{\"host\": \"*\", \"paths\": [\"/v1/admin/**\"]}]}}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct policy *policy;
    struct error err;
    policy = policy ? policy : policy_parse(rules, &err);
    cleanup_free char *text = xstrndup((const char *)data, size);
    cleanup_url struct url url = { 0 };
    if (url_parse(&url, text, &err) < 0)
        return 0;
    char host[HOST_SIZE];
    cleanup_free char *path = xmalloc(strlen(url.path) + 1);
    if (!host_normalise(cursor_of(url.host, strlen(url.host)), host) || !streq(host, url.host) ||
        !url_normalise_path(cursor_of(url.path, strlen(url.path)), path) || !streq(path, url.path))
        abort();
    const struct net_request request = { host, 443, "POST", path, .query = url.query };
    struct net_verdict verdict = policy_check_request(policy, &request);
    free(net_verdict_why(policy, &request, &verdict));
    cleanup_free char *decoded = url_decode(path);
    if (verdict.decision == POLICY_ALLOW && !streq(host, "g") &&
        (!starts_with(decoded, "/v1/") || starts_with(decoded, "/v1/admin/") ||
         strstr(decoded, "/../")))
        abort();
    return 0;
}
