/* Connects to a host as for a request, sends none, and reports each step. */
#pragma once

#include "base/channel.h"

/* The handler of GATEWAY_DIAGNOSE. */
must_check int diagnose_on_message(void *context, struct message *message, struct error *err);
