/* Sets up TLS toward the cell and toward origins. OpenSSL is first touched here, not at launch. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>

/* Call before any other use of OpenSSL. */
void tls_initialise(void);

/* Shows a certificate for the name that the client asks for, or else for `host`, which is
 * borrowed until the handshake is over. */
SSL *tls_toward_cell(const char *host);

enum tls_offer { TLS_OFFER_HTTP1, TLS_OFFER_HTTP2 };

/* Verifies the origin as `host`. The roots must be ready. */
SSL *tls_toward_origin(const char *host, enum tls_offer offer);

bool tls_chose_http2(const SSL *ssl);
/* Why the last call failed, as static text. Clears OpenSSL's errors. */
const char *tls_failure(const SSL *ssl);
bool tls_certificate_failed(const SSL *ssl);
