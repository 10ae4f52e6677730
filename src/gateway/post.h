/* Requests that the gateway makes for the host side, such as a login's refresh. */
#pragma once

#include "base/buf.h"

/* `status` is 0 if no reply came, and then `failure` says why. The body is at most 1 MiB. */
typedef void post_done(void *context, int status, struct cursor body, const char *failure);

/* Posts to an https:// URL, with the policy's CAs, pins and proxy but without asking its rules.
 * Copies its arguments. Calls back exactly once, after it has returned and within 30 seconds. */
void gateway_post(const char *url, const char *content_type, struct cursor body, post_done *done,
                  void *context);
