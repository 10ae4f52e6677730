/* Joins connections to a published port on the host's loopback with the cell's own listener. */
#pragma once

#include "base/channel.h"

/* Handlers of GATEWAY_PUBLISH, NETWIRE_DIALLED and NETWIRE_DIAL_FAILED. */
must_check int publish_on_add(void *context, struct message *message, struct error *err);
must_check int publish_on_dialled(void *context, struct message *message, struct error *err);

/* Whether that port of the host is one of ours. */
bool publish_holds_port(uint16_t port);
/* Stops listening on the ports of a grant. */
void publish_revoke(uint64_t grant);
