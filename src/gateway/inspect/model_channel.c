/* Applies the policy's `model` section to the requests for a model API. */
#include "gateway/inspect/inspection.h"

#include "gateway/inspect/model.h"

static unsigned denied_features(void)
{
    const struct policy *policy = inspector.policy;
    return (policy->model.web_search != POLICY_ALLOW ? MODEL_WEB_SEARCH : 0U) |
           (policy->model.web_fetch != POLICY_ALLOW ? MODEL_WEB_FETCH : 0U) |
           (policy->model.remote_mcp != POLICY_ALLOW ? MODEL_REMOTE_MCP : 0U);
}

/* An entry is a host pattern, or "host:port". */
static bool is_marked(const char *entry, const struct exchange *x)
{
    char host[HOST_SIZE];
    uint16_t port;
    if (!host_parse_authority(cursor_of(entry, strlen(entry)), host, &port))
        return host_matches(entry, x->host);
    return host_equal(host, x->host) && (!port || port == x->port);
}

/* Most requests go where the one before went. */
static bool is_known_host(const char *host)
{
    static char last_host[HOST_SIZE];
    static bool was_known;
    if (!streq(host, last_host)) {
        text_copy(last_host, sizeof last_host, host);
        was_known = model_is_known_host(host);
    }
    return was_known;
}

bool channel_is_model(const struct exchange *x, const struct net_verdict *verdict)
{
    for (size_t i = 0; i < inspector.model_hosts.count; i++)
        if (is_marked(inspector.model_hosts.items[i], x))
            return true;
    return verdict->model || is_known_host(x->host);
}

bool channel_needs_body(const struct inspection *in)
{
    return in->is_model && (denied_features() || inspector.policy->limits.model_requests);
}

static enum progress refuse_feature(struct inspection *in, unsigned features, const char *why)
{
    const char *key = model_feature_key(features);
    cleanup_free char *hint = xasprintf("the user can start riegel with --set %s=allow", key);
    return refuse(in, key, hint, "%s", why);
}

enum progress channel_check_path(struct inspection *in)
{
    if (!in->is_model)
        return GO_ON;
    const struct request_head *head = &in->x->request;
    unsigned features = model_path_features(head->method, in->loose_path) & denied_features();
    if (features && !(features == MODEL_REMOTE_MCP && tools_is_configured(in->x)))
        return refuse_feature(in, features,
                              "through this address the model's provider can reach other hosts");
    in->model_requests = head->length != 0 && model_path_is_inference(in->loose_path);
    return GO_ON;
}

/* Whether a lenient server might read it as a JSON object: after a byte-order mark, or as UTF-16.
 */
static bool resembles_json(struct cursor text)
{
    uint8_t byte;
    while (cursor_get_u8(&text, &byte))
        if (byte > ' ' && byte < 0x80)
            return byte == '{';
    return false;
}

static enum progress check_unreadable(struct inspection *in, struct cursor text)
{
    const struct request_head *head = &in->x->request;
    if (!denied_features() ||
        (!head->upgrade && !model_path_is_inference(in->loose_path) && !resembles_json(text) &&
         content_codec(&head->headers) != CODEC_UNKNOWN))
        return GO_ON;
    return refuse(in, model_feature_key(denied_features()), "send JSON, plain or as gzip or zstd",
                  "riegel cannot read this model request, so it may hold provider-side tools");
}

enum progress channel_filter(struct inspection *in)
{
    struct buf *text = request_text(in);
    if (!channel_needs_body(in) || text->length == 0)
        return GO_ON;
    cleanup_buf struct buf filtered = BUF_INIT(text->max);
    struct model_findings findings;
    if (!model_filter(buf_cursor(text), denied_features(), &filtered, &findings))
        return check_unreadable(in, buf_cursor(text));
    if (findings.refused)
        return refuse_feature(in, findings.refused,
                              "the request would have the model's provider reach other hosts, by "
                              "a URL, a stored prompt or a model that searches");
    if (findings.requests > in->model_requests)
        in->model_requests = findings.requests;
    for (unsigned feature = 1; feature <= findings.removed; feature <<= 1)
        if (findings.removed & feature)
            exchange_record(in->x, "redact", model_feature_key(feature),
                            "a provider-side tool was taken out of the request", NULL);
    if (findings.removed) {
        buf_reset(text);
        buf_put(text, filtered.data, filtered.length);
        in->changed = true;
    }
    return GO_ON;
}
