/* Takes a new connection from the cell, finds out where it is headed and what it speaks, and hands
 * it to what serves that. */
#pragma once

#include "gateway/link.h"

#define INTAKE_HINT_TCP \
    "for another protocol than HTTP, the host's rule needs \"protocol\": \"tcp\""

/* Takes fd, on which the preamble of base/netwire.h comes first. */
void intake_accept(int fd);
/* Takes a link on which a CONNECT for this authority has just been read, and answers that. */
void intake_proxy_connect(struct link *link, const char *authority);
