/* Brings a request into the one form that is judged and sent. */
#include "gateway/request.h"

#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/inspect/auth.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_QUERY = 48 * 1024 };

static const struct refusal bad_method = { 400, RULE_PROTOCOL,
                                           "the method is CONNECT, or not in capitals", NULL };
static const struct refusal bad_target = { 400, RULE_PROTOCOL, "the path or query is malformed",
                                           NULL };
static const struct refusal long_target = {
    414, RULE_LIMIT, "the path is longer than 16 KiB, or the query than 48 KiB", NULL
};
static const struct refusal bad_host = { 400, RULE_PROTOCOL, "Host or :authority is malformed",
                                         NULL };
static const struct refusal other_scheme = { 400, RULE_PROTOCOL,
                                             "the URL says https, and the connection has no TLS",
                                             NULL };
static const struct refusal no_host = { 400, RULE_PROTOCOL, "the request names no host", NULL };
static const struct refusal fronted_by_host = {
    403, RULE_FRONTING, "Host or :authority is not the host that was connected to",
    "connect to the host that the request is for"
};
static const struct refusal fronted_by_name = {
    403, RULE_FRONTING, "the TLS server name is not the host that was connected to",
    "connect to the host by its name"
};
static const struct refusal other_path = { 403, RULE_OVERRIDE,
                                           "a header asks the server to use another path",
                                           "send the request to that path itself" };

static const char *const method_overrides[] = { "x-http-method-override", "x-http-method",
                                                "x-method-override", NULL };
static const char *const path_overrides[] = { "x-original-url", "x-rewrite-url", NULL };
/* Development proxies add these in good faith, so they are dropped, not refused. */
static const char *const host_overrides[] = {
    "x-forwarded-host", "x-forwarded-server", "x-host", "x-http-host-override", "forwarded", NULL,
};

/* Servers in the tradition of CGI read "_" in a name as "-". */
static bool is_among(const char *name, const char *const *names)
{
    for (; *names; names++) {
        size_t i = 0;
        while (name[i] && (name[i] == '_' ? '-' : name[i] | 0x20) == (*names)[i])
            i++;
        if (!name[i] && !(*names)[i])
            return true;
    }
    return false;
}

static bool is_method(const char *method)
{
    size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
    return length && length <= REQUEST_MAX_METHOD && !method[length] && !streq(method, "CONNECT");
}

static const struct refusal *check_authority(const char *authority, const struct endpoint *to)
{
    struct endpoint named;
    if (!host_parse_authority(cursor_of(authority, strlen(authority)), named.host, &named.port))
        return *authority ? &bad_host : &fronted_by_host;
    bool agrees = host_equal(named.host, to->host) && (!named.port || named.port == to->port);
    return agrees ? NULL : &fronted_by_host;
}

/* For a target in absolute form: returns its authority, and leaves the rest as the path. */
static const char *split_absolute(struct request_head *head, bool *tls)
{
    bool https = strncasecmp(head->path, "https://", 8) == 0;
    if (!https && strncasecmp(head->path, "http://", 7) != 0)
        return NULL;
    const char *start = head->path + (https ? 8 : 7);
    size_t length = strcspn(start, "/?");
    *tls = https;
    head->path = start + length;
    return headers_keep(&head->headers, start, length);
}

static const struct refusal *find_host(struct exchange *x, const struct arrival *arrival)
{
    struct request_head *head = &x->request;
    struct endpoint to = arrival->to;
    bool tls = false;
    const char *absolute = split_absolute(head, &tls);
    if (arrival->proxy) {
        if (!absolute ||
            !host_parse_authority(cursor_of(absolute, strlen(absolute)), to.host, &to.port))
            return &no_host;
        x->host = headers_keep(&head->headers, to.host, strlen(to.host));
        x->port = to.port = to.port ? to.port : tls ? 443 : 80;
        x->tls = tls;
    }
    if (tls && !x->tls) /* RFC 9110, 7.4 */
        return &other_scheme;
    if (!head->authority)
        head->authority = absolute;
    if (!head->authority) {
        /* HTTP/1.0 may leave it out. */
        struct endpoint_text own =
            endpoint_text(to.host, to.port == (x->tls ? 443 : 80) ? 0 : to.port);
        head->authority = headers_keep(&head->headers, own.text, strlen(own.text));
    }
    const struct refusal *refusal = check_authority(head->authority, &to);
    return refusal || !absolute ? refusal : check_authority(absolute, &to);
}

static const struct refusal *split_target(struct request_head *head, bool may_be_empty)
{
    const char *target = head->path;
    size_t length = strcspn(target, "?");
    head->query = target[length] ? target + length + 1 : NULL;
    char *path = headers_keep(&head->headers, length ? target : "/", length ? length : 1);
    head->path = "";
    if (length >= URL_MAX_PATH || (head->query && strlen(head->query) > MAX_QUERY))
        return &long_target; /* RFC 9112, 3 */
    if (length ? !url_normalise_path(cursor_of(target, length), path) : !may_be_empty)
        return &bad_target;
    head->path = path;
    for (const char *at = head->query; at && *at; at++)
        if ((uint8_t)*at <= ' ' || *at == 0x7f || *at == '#')
            return &bad_target;
    return NULL;
}

const struct refusal *request_normalise(struct exchange *x, const struct arrival *arrival)
{
    struct request_head *head = &x->request;
    const char *target = head->path;
    const struct refusal *refusal = find_host(x, arrival);
    const struct refusal *unsplit = split_target(head, head->path != target);
    if (!is_method(head->method))
        return &bad_method;
    if (refusal || arrival->fronted)
        return refusal ? refusal : &fronted_by_name;
    if (unsplit)
        return unsplit;

    size_t kept = 0;
    for (size_t i = 0; i < head->headers.count; i++) {
        struct header header = head->headers.items[i];
        if (is_among(header.name, path_overrides))
            refusal = &other_path;
        if (!is_among(header.name, host_overrides))
            head->headers.items[kept++] = header;
    }
    head->headers.count = kept;
    return refusal;
}

/* RFC 9110, 6.5.1 keeps these out of trailers, which some servers merge into the head. */
void request_clean_trailers(struct headers *trailers)
{
    static const char *const head_only[] = { "cookie", "content-encoding", "content-type", NULL };
    size_t kept = 0;
    for (size_t i = 0; i < trailers->count; i++) {
        const char *name = trailers->items[i].name;
        if (!is_among(name, method_overrides) && !is_among(name, path_overrides) &&
            !is_among(name, host_overrides) && !is_among(name, head_only) &&
            !auth_headers_alike("authorization", name))
            trailers->items[kept++] = trailers->items[i];
    }
    trailers->count = kept;
}

static bool check_override(const char *text, bool (*allows)(const char *, void *), void *context)
{
    char method[REQUEST_MAX_METHOD + 1];
    if (!text_copy(method, sizeof method, text))
        return false;
    for (char *at = method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return is_method(method) && allows(method, context);
}

bool request_check_overrides(const struct request_head *head,
                             bool (*allows)(const char *method, void *context), void *context)
{
    for (size_t i = 0; i < head->headers.count; i++)
        if (is_among(head->headers.items[i].name, method_overrides) &&
            !check_override(head->headers.items[i].value, allows, context))
            return false;

    cleanup_free char *query = head->query ? url_decode(head->query) : NULL;
    char *rest = query;
    for (const char *pair; (pair = strsep(&rest, "&;"));)
        if (strncasecmp(pair, "_method=", 8) == 0 && !check_override(pair + 8, allows, context))
            return false;
    return true;
}
