/* A host and a port, and how they are written. */
#include "gateway/endpoint.h"

#include "base/text.h"

#include <stdio.h>

struct endpoint_text endpoint_text(const char *host, uint16_t port)
{
    struct endpoint_text out;
    if (strchr(host, ':'))
        snprintf(out.text, sizeof out.text, "[%.64s]", host);
    else
        text_copy(out.text, HOST_SIZE, host);
    size_t length = strlen(out.text);
    if (port)
        snprintf(out.text + length, sizeof out.text - length, ":%u", port);
    return out;
}

struct endpoint_text endpoint_subject(const char *host, uint16_t port)
{
    return endpoint_text(host, port_is_web(port) ? 0 : port);
}

bool port_is_web(uint16_t port)
{
    return port == 80 || port == 443;
}

bool host_is_localhost(const char *host)
{
    return host_equal(host, "localhost");
}
