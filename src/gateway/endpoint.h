/* A host and a port, and how they are written. */
#pragma once

#include "policy/url.h"

struct endpoint {
    char host[HOST_SIZE]; /* normalised */
    uint16_t port;
};

struct endpoint_text {
    char text[HOST_SIZE + 8];
};

/* "host:port" or "[v6]:port"; with a port of 0, the host alone. */
struct endpoint_text endpoint_text(const char *host, uint16_t port);
/* The same as a rule or a question would name it: without the ports 80 and 443. */
struct endpoint_text endpoint_subject(const char *host, uint16_t port);

bool port_is_web(uint16_t port);
/* Whether the host is "localhost", 127.0.0.1 or ::1. */
bool host_is_localhost(const char *host);
