/* Brings hosts, request paths and URLs into the one spelling that rules are matched against. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { HOST_SIZE = 256, URL_MAX_PATH = 16 * 1024 };

/* Lower case, without a final dot; an IP address in its usual form, without brackets. Fails on
 * anything else, such as other characters than letters, digits, "-" and "_", or "0x7f.1". */
must_check bool host_normalise(struct cursor text, char host[HOST_SIZE]);
/* The same for "host", "host:port" or "[v6]:port". The port is 0 if there is none. */
must_check bool host_parse_authority(struct cursor text, char host[HOST_SIZE], uint16_t *port);
/* For normalised hosts. "localhost", 127.0.0.1 and ::1 are the same host, here and in rules. */
bool host_equal(const char *a, const char *b);
/* "localhost" for each of those, else the host itself. */
const char *host_canonical(const char *host);
/* "host", "host:port" or "[v6]:port"; port 0 is left out. */
returns_memory char *host_with_port(const char *host, uint16_t port);
/* Reads a host, "*.domain" or "*", with or without a port. */
must_check int host_parse_pattern(const char *text, char host[HOST_SIZE], uint16_t *port,
                                  struct error *err);
/* The pattern is a host, "*.domain" or "*". */
bool host_matches(const char *pattern, const char *host);

/* Normalises a path without its query: decodes needless escapes, and resolves "." and "..". Judge
 * and send the result. `out` needs path.left + 1 bytes. Fails unless the path starts with "/", is
 * shorter than URL_MAX_PATH, and has no space, control byte, "?", "#", "%00" or broken escape. */
must_check bool url_normalise_path(struct cursor path, char *out);

/* What the most lenient server could take a normalised path for: escapes decoded again and again,
 * backslashes as slashes, without ";parameters" and empty names. The root is "". Returns NULL if
 * that brings out a "..", or a "?" or "#" before the last name: no one can foretell their effect.
 */
must_check char *url_loosen_path(const char *path);

struct url {
    char scheme[16]; /* in lower case; "" if there was none */
    char *userinfo;  /* still escaped, or NULL */
    char host[HOST_SIZE];
    uint16_t port; /* as given, else that of the scheme, else 0 */
    bool port_given;
    char *path;  /* normalised; at least "/" */
    char *query; /* without "?", or NULL */
};

#define cleanup_url cleanup(url_free)

/* Reads "[scheme://][user@]host[:port][/path][?query][#fragment]". Zero *url first. */
must_check int url_parse(struct url *url, const char *text, struct error *err);
/* The same, where the host may be "*.domain" or "*". */
must_check int url_parse_pattern(struct url *url, const char *text, struct error *err);
void url_free(struct url *url);
/* Decodes every well-formed escape but "%00". */
returns_memory char *url_decode(const char *text);
