/* Tells what kind of place an IP address is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* IPv4 is held as ::ffff:a.b.c.d. */
struct address {
    uint8_t bytes[16];
};

enum address_class {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,
    ADDRESS_LOOPBACK,
    /* These are never reached. */
    ADDRESS_LINK_LOCAL,
    ADDRESS_METADATA,
    ADDRESS_RESERVED, /* unspecified, multicast, broadcast and the like */
};

enum { ADDRESS_TEXT_SIZE = 46 };

/* Only the plain spellings: four decimal numbers, or IPv6 without brackets or zone. */
bool address_parse(const char *text, struct address *address);
void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
bool address_is_ipv4(const struct address *address);

/* An IPv4 address inside an IPv6 one (mapped, NAT64, 6to4, Teredo) counts as what it leads to. */
enum address_class address_classify(const struct address *address);
/* Such as "private" or "cloud metadata". */
const char *address_class_name(enum address_class class);
