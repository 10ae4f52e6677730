/* The company proxy, and which hosts go through it. */
#pragma once

#include "gateway/endpoint.h"

struct proxy {
    struct endpoint at;
    char *authorization; /* the value of Proxy-Authorization, or NULL */
    const char *problem; /* why it cannot be used, or NULL */
};

/* Each may be empty. `bypass` is a list as in the variable no_proxy. */
void proxy_configure(const char *tls_url, const char *plain_url, const char *bypass);

/* NULL for a direct connection. */
const struct proxy *proxy_for(const struct endpoint *to, bool plain_http);

/* Whether a no_proxy list names the endpoint: by "*", a domain with or without its dot, an
 * address or a range of them, each perhaps with a port. */
bool proxy_list_names(const char *list, const struct endpoint *to);
