/* Gives each name that the cell looks up a made-up address, and turns that back into the name. */
#pragma once

#include "policy/address.h"
#include "policy/url.h"

/* For clients that insist on a proxy. */
#define NAMES_PROXY "proxy.riegel.internal"

enum { NAMES_MAX = 16384 }; /* beyond that, the oldest is forgotten */

/* An IPv4 address in host order: on loopback, or else one that looks public. */
uint32_t names_address(const char *host, bool public_looking);

/* The name behind a made-up address; any other address as text. Fails for a made-up address that
 * stands for nothing. */
must_check bool names_host(const struct address *address, char host[HOST_SIZE]);
