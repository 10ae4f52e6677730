/* One blocking POST, over verified TLS or to loopback. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct https_request {
    const char *url;
    const char *ca_file; /* trusted beside the system's authorities, or NULL */
    const char *headers; /* whole lines */
    const char *body;    /* JSON */
};

/* Goes through $https_proxy unless $no_proxy names the host. Follows no redirect. Appends the
 * reply's body, within that buffer's limit, and returns its status. */
must_check int https_post(const struct https_request *request, struct buf *reply,
                          struct error *err);
