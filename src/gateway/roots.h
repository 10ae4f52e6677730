/* The authorities that origins are verified against. The supervisor sends them when they are first
 * needed, and only those that a chain names are parsed: all of them would take 50 ms. */
#pragma once

#include "base/channel.h"
#include "gateway/later.h"

#include <openssl/types.h>

struct roots_wait {
    struct later ready;
    LIST_ENTRY(roots_wait) link;
    bool waiting;
};

/* Returns true if the roots are here. Otherwise asks for them, and queues wait->ready, unless
 * `wait` is NULL, when they have come. */
bool roots_are_ready(struct roots_wait *wait);
void roots_cancel(struct roots_wait *wait);

/* The handler of GATEWAY_ROOTS. */
must_check int roots_on_message(void *context, struct message *message, struct error *err);

/* For SSL_CTX_set_cert_verify_callback. */
int roots_verify(X509_STORE_CTX *verification, void *unused);
