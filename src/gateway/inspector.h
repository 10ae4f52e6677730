/* What the transport asks of gateway/inspect/. */
#pragma once

#include "base/error.h"
#include "gateway/exchange.h"

struct event_base;
struct policy;

/* Once, in the confined process, before any traffic. Takes `channel_fd`, whose other end goes to
 * run_credentials_connect. The policy is borrowed for good, and grants may add rules to it. Runs
 * at every launch, so it must be cheap; OpenSSL is fit for use from the first exchange on. */
must_check int inspect_start(struct event_base *events, const struct policy *policy, int channel_fd,
                             struct error *err);

/* For each well-formed request whose host the policy might allow, before any verdict. Returns
 * false to leave it alone. Otherwise it has set hooks, and must now or later call exchange_judge
 * or end the exchange. */
bool inspect_request(struct exchange *x);

/* Counts bytes that leave through a `tcp` or `tls` rule. Returns NULL, or the rule by which they
 * may not; the connection is then closed. */
const char *inspect_raw_upload(size_t length);
