/* Serves the HTTP that arrives on a connection from the cell. Each takes the link. */
#pragma once

#include "gateway/link.h"
#include "gateway/side.h"

void http1_client_start(struct link *link, const struct arrival *arrival);
void http2_client_start(struct link *link, const struct arrival *arrival);
