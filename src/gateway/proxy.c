/* The company proxy, and which hosts go through it. */
#include "gateway/proxy.h"

#include "base/base64.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "policy/net.h"

enum { MAX_AUTHORIZATION = 8192 };

static struct proxy *tls_proxy, *plain_proxy;
static char *bypass_list;

static struct proxy *parse(const char *text)
{
    if (!*text)
        return NULL;
    struct proxy *proxy = xcalloc(1, sizeof *proxy);
    cleanup_url struct url url = { 0 };
    struct error unused; /* it would show the password */
    if (url_parse(&url, text, &unused) < 0) {
        proxy->problem = "the proxy's URL is malformed";
        return proxy;
    }
    if (*url.scheme && !streq(url.scheme, "http"))
        proxy->problem = "only http:// proxies are supported";
    text_copy(proxy->at.host, sizeof proxy->at.host, url.host);
    proxy->at.port = url.port ? url.port : 80;
    if (url.userinfo) {
        cleanup_free char *decoded = url_decode(url.userinfo);
        cleanup_free char *pair = xasprintf("%s%s", decoded, strchr(url.userinfo, ':') ? "" : ":");
        struct buf value = BUF_INIT(MAX_AUTHORIZATION);
        buf_put_text(&value, "Basic ");
        base64_encode(cursor_of(pair, strlen(pair)), &value);
        proxy->authorization = buf_take_text(&value);
    }
    return proxy;
}

void proxy_configure(const char *tls_url, const char *plain_url, const char *bypass)
{
    tls_proxy = parse(tls_url);
    plain_proxy = parse(plain_url);
    bypass_list = xstrdup(bypass);
}

static bool range_holds(const char *base_text, const char *bits_text, const char *host)
{
    struct address base;
    struct address address;
    char *end;
    unsigned long bits = strtoul(bits_text, &end, 10);
    if (end == bits_text || *end || bits > 128 || !address_parse(base_text, &base) ||
        !address_parse(host, &address) || (bits += address_is_ipv4(&base) ? 96 : 0) > 128)
        return false;
    for (unsigned long i = 0; i < bits; i++)
        if ((base.bytes[i / 8] ^ address.bytes[i / 8]) & (0x80 >> i % 8))
            return false;
    return true;
}

static bool entry_names(char *entry, const struct endpoint *to)
{
    char *bits = entry;
    if (streq(entry, "*"))
        return true;
    if (strsep(&bits, "/") && bits)
        return range_holds(entry, bits, to->host);
    entry += strspn(entry, "*.");
    struct endpoint named = { 0 };
    struct cursor text = cursor_of(entry, strlen(entry));
    if ((!host_normalise(text, named.host) &&
         !host_parse_authority(text, named.host, &named.port)) ||
        (named.port && named.port != to->port) || !ends_with(to->host, named.host))
        return false;
    size_t before = strlen(to->host) - strlen(named.host);
    return !before || to->host[before - 1] == '.';
}

bool proxy_list_names(const char *list, const struct endpoint *to)
{
    cleanup_free char *copy = xstrdup(list);
    char *rest = copy;
    for (char *entry; (entry = strsep(&rest, ", \t"));)
        if (*entry && entry_names(entry, to))
            return true;
    return false;
}

const struct proxy *proxy_for(const struct endpoint *to, bool plain_http)
{
    const struct proxy *proxy = plain_http ? plain_proxy : tls_proxy;
    struct address address;
    if (!proxy || host_is_localhost(to->host) ||
        (address_parse(to->host, &address) && address_classify(&address) == ADDRESS_LOOPBACK) ||
        policy_bypasses_proxy(gateway.policy, to->host) || proxy_list_names(bypass_list, to))
        return NULL;
    return proxy;
}
