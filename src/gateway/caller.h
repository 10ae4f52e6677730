/* What the process that starts a gateway does for it: the supervisor, or its stand-in in a Pod. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "gateway/wire.h"

#include <sys/types.h>

enum { GATEWAY_CHANNELS = GATEWAY_FD_COUNT - GATEWAY_FD_SUPERVISOR };

/* Sets the caller's end of each channel, in the order of the gateway's descriptors. */
must_check pid_t gateway_start(const char *path, int *const ours[GATEWAY_CHANNELS],
                               struct error *err);
/* Safe on any thread. `passed_fd` may be -1. */
must_check int gateway_send(int fd, enum to_gateway type, const struct buf *body, int passed_fd);

struct resolver;

/* Answers call `id` on a copy of `fd`, from another thread. *resolver starts as NULL. */
void resolver_ask(struct resolver **resolver, int fd, uint64_t id, const char *host);
void resolver_release(struct resolver *resolver);
