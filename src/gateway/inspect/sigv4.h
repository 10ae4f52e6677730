/* Signs a request again under AWS Signature Version 4. No I/O. */
#pragma once

#include "base/error.h"
#include "gateway/exchange.h"

enum { SIGV4_MAX_FIELD = 128 };

/* What the client's Authorization header says. Its signature is worth nothing, and is not read. */
struct sigv4 {
    char key_id[SIGV4_MAX_FIELD];
    char date[SIGV4_MAX_FIELD], region[SIGV4_MAX_FIELD], service[SIGV4_MAX_FIELD];
    char signed_headers[4096];
};

struct sigv4_key {
    const char *id, *secret;
    const char *token; /* "" for none */
};

must_check bool sigv4_parse(const char *authorization, struct sigv4 *claim);

/* Fails, with a hint, for a request that cannot be signed again. */
must_check int sigv4_check(const struct request_head *head, struct error *err);
/* Whether the head leaves the hash of the body unsaid. */
bool sigv4_needs_body(const struct request_head *head);
/* Corrects the hash that the head states for a body that was changed. */
void sigv4_restate_body(struct request_head *head, struct cursor body);

/* Sets Authorization and X-Amz-Security-Token. Reads `body` only if it is needed. */
void sigv4_sign(struct request_head *head, const struct sigv4 *claim, const struct sigv4_key *key,
                struct cursor body);
