/* Reads certificates out of PEM text, without OpenSSL. */
#pragma once

#include "base/buf.h"

enum { PEM_MAX_CERTIFICATE = 64 * 1024 };

/* Moves past the next well-formed certificate and puts its DER into `der`. False at the end. */
must_check bool pem_next_certificate(struct cursor *text, struct buf *der);
/* Appends the certificates of the text, and nothing else of it. Returns how many. */
size_t pem_copy_certificates(struct cursor text, struct buf *out);
/* Finds the encoded subject in a certificate. */
must_check bool der_find_subject(struct cursor certificate, struct cursor *subject);
