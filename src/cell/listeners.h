/* Tells the supervisor of each TCP port that the cell starts to listen on. */
#pragma once

#include "trap/service.h"

#define LISTENERS_CHANNEL "listeners"

enum { LISTENERS_PORT = 1 }; /* u16 */

void listeners_start(const struct service_start *start);
