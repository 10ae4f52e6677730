/* One blocking POST, over verified TLS or to loopback. */
#include "approver/https.h"

#include "base/text.h"
#include "gateway/http1.h"

#include <event2/buffer.h>
#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>

enum { CHUNK = 16 * 1024, PROXY_SECONDS = 20 };

/* The texts are OpenSSL's. */
struct place {
    int tls;
    char *user, *host, *port, *path;
};

static void place_free(struct place *place)
{
    OPENSSL_free(place->user);
    OPENSSL_free(place->host);
    OPENSSL_free(place->port);
    OPENSSL_free(place->path);
}

static bool place_parse(struct place *place, const char *url)
{
    return OSSL_HTTP_parse_url(url, &place->tls, &place->user, &place->host, &place->port, NULL,
                               &place->path, NULL, NULL);
}

static void free_chain(BIO **chain)
{
    BIO_free_all(*chain);
}

static void free_context(SSL_CTX **context)
{
    SSL_CTX_free(*context);
}

static void free_bytes(struct evbuffer **bytes)
{
    if (*bytes)
        evbuffer_free(*bytes);
}

static int fail(struct error *err, const char *what, const char *host)
{
    unsigned long code = ERR_peek_error();
    const char *why =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return error_set(err, 0, "cannot %s %s: %s", what, host, why ? why : "the connection failed");
}

static bool is_loopback(const char *host)
{
    return streq(host, "localhost") || streq(host, "127.0.0.1") || streq(host, "[::1]");
}

static int dial(BIO **chain, const struct place *origin, struct error *err)
{
    const char *proxy_url =
        is_loopback(origin->host) ? NULL : OSSL_HTTP_adapt_proxy(NULL, NULL, origin->host, 1);
    cleanup(place_free) struct place proxy = { 0 };
    if (proxy_url && (!place_parse(&proxy, proxy_url) || proxy.tls))
        return error_set(err, 0, "https_proxy must be an http:// URL");
    const struct place *next = proxy_url ? &proxy : origin;
    cleanup_free char *address = xasprintf("%s:%s", next->host, next->port);
    *chain = BIO_new_connect(address);
    if (!*chain || BIO_do_connect(*chain) <= 0)
        return fail(err, "connect to", address);
    if (!proxy_url)
        return 0;
    char *password = proxy.user;
    const char *user = *proxy.user ? strsep(&password, ":") : NULL;
    if (!OSSL_HTTP_proxy_connect(*chain, origin->host, origin->port, user, password, PROXY_SECONDS,
                                 NULL, NULL))
        return fail(err, "get the proxy to connect to", origin->host);
    return 0;
}

static int secure(BIO **chain, const char *host, const char *ca_file, struct error *err)
{
    cleanup(free_context) SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_default_verify_paths(context) ||
        !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        (ca_file && !SSL_CTX_load_verify_file(context, ca_file)))
        return fail(err, "load the certificates in", ca_file ? ca_file : "the system's store");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    BIO *layer = BIO_new_ssl(context, 1);
    SSL *tls = NULL;
    if (!layer)
        return fail(err, "start TLS with", host);
    *chain = BIO_push(layer, *chain);
    BIO_get_ssl(layer, &tls);
    cleanup_free char *name = xstrndup(host + (*host == '['), strcspn(host + (*host == '['), "]"));
    bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name);
    if (!is_address && (!SSL_set1_host(tls, name) || !SSL_set_tlsext_host_name(tls, name)))
        return fail(err, "start TLS with", host);
    if (BIO_do_handshake(layer) > 0)
        return 0;
    long verdict = SSL_get_verify_result(tls);
    if (verdict == X509_V_OK)
        return fail(err, "start TLS with", host);
    error_set(err, 0, "cannot trust %s: %s", host, X509_verify_cert_error_string(verdict));
    return error_hint(err, "--ca FILE adds an authority");
}

static int send_request(BIO *chain, const struct place *origin, const struct https_request *request,
                        struct error *err)
{
    bool usual_port = streq(origin->port, origin->tls ? "443" : "80");
    cleanup_free char *text =
        xasprintf("POST %s HTTP/1.1\r\nHost: %s%s%s\r\nUser-Agent: riegel-approver\r\n%s"
                  "Content-Type: application/json\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n%s",
                  origin->path, origin->host, usual_port ? "" : ":", usual_port ? "" : origin->port,
                  request->headers, strlen(request->body), request->body);
    size_t wrote = 0;
    for (const char *rest = text; *rest; rest += wrote)
        if (!BIO_write_ex(chain, rest, strlen(rest), &wrote))
            return fail(err, "send to", origin->host);
    return 0;
}

static bool receive(BIO *chain, struct evbuffer *in)
{
    char chunk[CHUNK];
    size_t got;
    return BIO_read_ex(chain, chunk, sizeof chunk, &got) && evbuffer_add(in, chunk, got) == 0;
}

/* Returns the status, past any that are only interim. */
static int read_head(BIO *chain, struct evbuffer *in, struct http1_reader *reader)
{
    for (;;) {
        struct response_head head = { 0 };
        enum http1_result result = http1_read_response(reader, in, "POST", &head);
        headers_free(&head.headers);
        if (result == HTTP1_DONE && head.status >= 200)
            return head.status;
        if (result == HTTP1_BAD || (result == HTTP1_MORE && !receive(chain, in)))
            return -1;
    }
}

static int read_reply(BIO *chain, struct buf *reply, struct error *err)
{
    cleanup(free_bytes) struct evbuffer *in = evbuffer_new();
    cleanup(free_bytes) struct evbuffer *body = evbuffer_new();
    cleanup_headers struct headers trailers = { 0 };
    struct http1_reader reader = { 0 };
    int status = in && body ? read_head(chain, in, &reader) : -1;
    enum http1_result result = status < 0 ? HTTP1_BAD : HTTP1_MORE;
    while (result == HTTP1_MORE && evbuffer_get_length(body) <= reply->max) {
        result = http1_read_body(&reader, in, body, &trailers);
        if (result == HTTP1_MORE && !receive(chain, in))
            result = reader.framing == HTTP1_UNTIL_CLOSE ? HTTP1_DONE : HTTP1_BAD;
    }
    if (result == HTTP1_BAD)
        return error_set(err, 0, "the reply is broken: %s",
                         reader.problem ? reader.problem : "it ends early");
    if (evbuffer_get_length(body))
        buf_put(reply, evbuffer_pullup(body, -1), evbuffer_get_length(body));
    return reply->overflow ? error_set(err, 0, "the reply is too long") : status;
}

int https_post(const struct https_request *request, struct buf *reply, struct error *err)
{
    cleanup(place_free) struct place origin = { 0 };
    cleanup(free_chain) BIO *chain = NULL;
    if (!strstr(request->url, "://") || strpbrk(request->url, " \t\r\n?#") ||
        !place_parse(&origin, request->url) || *origin.user)
        return error_set(err, 0, "--url must look like https://HOST[:PORT][/PATH]");
    if (!origin.tls && !is_loopback(origin.host))
        return error_set(err, 0, "--url must begin with https://, unless it names localhost");
    if (dial(&chain, &origin, err) < 0 ||
        (origin.tls && secure(&chain, origin.host, request->ca_file, err) < 0) ||
        send_request(chain, &origin, request, err) < 0)
        return -1;
    return read_reply(chain, reply, err);
}
