/* Finds the server name in the first bytes of a TLS connection that is passed through. */
#pragma once

#include "policy/url.h"

enum { CLIENT_HELLO_MAX = 32 * 1024, TLS_HANDSHAKE_RECORD = 0x16 };

enum client_hello { CLIENT_HELLO_INCOMPLETE, CLIENT_HELLO_READ, CLIENT_HELLO_BAD };

/* `host` is normalised, or empty if the hello names none. */
enum client_hello client_hello_parse(struct cursor bytes, char host[HOST_SIZE]);
