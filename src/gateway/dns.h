/* Reads a DNS query and writes its answer (RFC 1035). */
#pragma once

#include "policy/url.h"

enum { DNS_MAX_MESSAGE = 512 };

struct dns_query {
    uint16_t id, flags;
    struct cursor question; /* as it came */
    char host[HOST_SIZE];   /* normalised; empty if the name is no host's */
    bool wants_ipv4;
};

/* Fails on anything that is not a plain query with one question; such a packet gets no answer. */
must_check bool dns_parse_query(struct cursor packet, struct dns_query *query);
/* With an address of 0, the answer says that the name has no record of that type. */
void dns_put_answer(struct buf *out, const struct dns_query *query, uint32_t address);
