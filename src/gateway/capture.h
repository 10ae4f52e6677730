/* The gateway's presence in the cell: the stub resolver, the listener, and the channel to the
 * cell's first process (base/netwire.h). */
#pragma once

#include "base/buf.h"

void capture_open(void);
void capture_send(uint8_t type, const struct buf *body);
