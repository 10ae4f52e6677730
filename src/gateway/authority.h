/* The certificate authority that only cells trust. */
#pragma once

#include "base/error.h"

#include <openssl/types.h>

/* Makes a new one and writes it to stdout, as GATEWAY_MAKE_AUTHORITY describes. */
must_check int authority_make(struct error *err);

/* Takes the PEM text, which is parsed at first use. */
void authority_set(char *pem);

/* The one key of all hosts, and a certificate for it that is good until the next call. */
EVP_PKEY *authority_host_key(void);
X509 *authority_certify(const char *host);
