/* Sets up TLS toward the cell and toward origins. */
#include "gateway/tls.h"

#include "gateway/authority.h"
#include "gateway/gateway.h"
#include "gateway/roots.h"
#include "policy/address.h"
#include "policy/url.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define ALPN_HTTP1 "\x08http/1.1"
#define ALPN_HTTP2 "\x02h2" ALPN_HTTP1

static void need(bool done)
{
    if (done)
        return;
    struct error err = { 0 };
    error_set(&err, 0, "cannot set up TLS: %s", tls_failure(NULL));
    gateway_exit(&err);
}

void tls_initialise(void)
{
    static bool done;
    if (!done)
        need(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL));
    done = true;
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    tls_initialise();
    SSL_CTX *context = SSL_CTX_new(method);
    need(context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
         SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:"
                                           "TLS_CHACHA20_POLY1305_SHA256"));
    SSL_CTX_set_security_level(context, 2);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

static int choose_certificate(SSL *ssl, void *unused)
{
    (void)unused;
    char asked[HOST_SIZE];
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    bool usable = name && host_normalise(cursor_of(name, strlen(name)), asked);
    X509 *leaf = authority_certify(usable ? asked : SSL_get_app_data(ssl));
    return leaf && SSL_use_cert_and_key(ssl, leaf, authority_host_key(), NULL, 1);
}

static int choose_protocol(SSL *ssl, const uint8_t **chosen, uint8_t *chosen_length,
                           const uint8_t *offered, unsigned length, void *unused)
{
    (void)ssl, (void)unused;
    int result = length ? SSL_select_next_proto((uint8_t **)chosen, chosen_length,
                                                (const uint8_t *)ALPN_HTTP2, sizeof ALPN_HTTP2 - 1,
                                                offered, length)
                        : OPENSSL_NPN_NO_OVERLAP;
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

SSL *tls_toward_cell(const char *host)
{
    static SSL_CTX *context;
    if (!context) {
        context = context_new(TLS_server_method());
        SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
        /* A client that resumes parses no certificate, which halves its work. The ticket holds
         * the session, so nothing is kept here, and its key ends with the run. */
        SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
        SSL_CTX_set_num_tickets(context, 1);
        SSL_CTX_set_cert_cb(context, choose_certificate, NULL);
        SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    }
    SSL *ssl = SSL_new(context);
    need(ssl && SSL_set_app_data(ssl, (void *)host));
    SSL_set_accept_state(ssl);
    return ssl;
}

SSL *tls_toward_origin(const char *host, enum tls_offer offer)
{
    static SSL_CTX *context;
    if (!context) {
        context = context_new(TLS_client_method());
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_cert_verify_callback(context, roots_verify, NULL);
        /* network.ca may name an intermediate authority, or the server's own certificate. */
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
        X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(context),
                                        X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    }
    const char *protocols = offer == TLS_OFFER_HTTP2 ? ALPN_HTTP2 : ALPN_HTTP1;
    struct address address;
    SSL *ssl = SSL_new(context);
    need(ssl && !SSL_set_alpn_protos(ssl, (const uint8_t *)protocols, (unsigned)strlen(protocols)));
    if (address_parse(host, &address))
        need(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host));
    else
        need(X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), host, 0) &&
             SSL_set_tlsext_host_name(ssl, host));
    SSL_set_connect_state(ssl);
    return ssl;
}

bool tls_chose_http2(const SSL *ssl)
{
    const uint8_t *name;
    unsigned length;
    SSL_get0_alpn_selected(ssl, &name, &length);
    return cursor_equals(cursor_of(name, length), "h2");
}

bool tls_certificate_failed(const SSL *ssl)
{
    return ssl && SSL_get_verify_result(ssl) != X509_V_OK;
}

const char *tls_failure(const SSL *ssl)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    if (tls_certificate_failed(ssl))
        return X509_verify_cert_error_string(SSL_get_verify_result(ssl));
    return reason ? reason : "TLS error";
}
