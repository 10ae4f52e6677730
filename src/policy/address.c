/* Tells what kind of place an IP address is. */
#include "policy/address.h"

#include "base/cleanup.h"

#include <arpa/inet.h>
#include <string.h>

struct range {
    uint8_t prefix[16];
    unsigned bits;
    enum address_class class;
};

static const uint8_t mapped_prefix[12] = { [10] = 0xff, 0xff };

/* The first row that fits counts. */
static const struct range ipv4_ranges[] = {
    { { 169, 254, 169, 254 }, 32, ADDRESS_METADATA },
    { { 169, 254, 170, 0 }, 24, ADDRESS_METADATA },   /* AWS containers */
    { { 100, 100, 100, 200 }, 32, ADDRESS_METADATA }, /* Alibaba */
    { { 168, 63, 129, 16 }, 32, ADDRESS_METADATA },   /* Azure's wire server */
    { { 192, 0, 0, 192 }, 32, ADDRESS_METADATA },     /* Oracle */
    { { 169, 254 }, 16, ADDRESS_LINK_LOCAL },
    { { 127 }, 8, ADDRESS_LOOPBACK },
    { { 10 }, 8, ADDRESS_PRIVATE },
    { { 172, 16 }, 12, ADDRESS_PRIVATE },
    { { 192, 168 }, 16, ADDRESS_PRIVATE },
    { { 100, 64 }, 10, ADDRESS_PRIVATE }, /* carrier NAT, and VPNs */
    { { 198, 18 }, 15, ADDRESS_PRIVATE },
    { { 192, 0, 0 }, 24, ADDRESS_PRIVATE },
    { { 0 }, 8, ADDRESS_RESERVED },
    { { 224 }, 4, ADDRESS_RESERVED },
    { { 255, 255, 255, 255 }, 32, ADDRESS_RESERVED },
    { { 240 }, 4, ADDRESS_PRIVATE }, /* some clouds give these to pods */
    { { 0 }, 0, ADDRESS_PUBLIC },
};

static const struct range ipv6_ranges[] = {
    { { [15] = 1 }, 128, ADDRESS_LOOPBACK },
    { { 0xfd, 0x00, 0x0e, 0xc2 }, 32, ADDRESS_METADATA },                     /* AWS */
    { { 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54 }, 128, ADDRESS_METADATA }, /* Google */
    { { 0xfd, 0x00, 0x00, 0xc1, [12] = 0xa9, 0xfe, 0xa9, 0xfe },
      128,
      ADDRESS_METADATA },                                             /* Oracle */
    { { 0xfd, 0x00, 0xa9, 0xfe, 0xa9, 0xfe }, 48, ADDRESS_METADATA }, /* Akamai */
    { { 0xfe, 0x80 }, 10, ADDRESS_LINK_LOCAL },
    { { 0xfe, 0xc0 }, 10, ADDRESS_PRIVATE },
    { { 0xfc }, 7, ADDRESS_PRIVATE },
    { { 0x20 }, 3, ADDRESS_PUBLIC },
    { { 0 }, 0, ADDRESS_RESERVED },
};

/* IPv6 ranges that carry an IPv4 address. `class` is the least that they count as. */
static const struct {
    struct range range;
    size_t offset;
    uint8_t mask;
} carriers[] = {
    { { { [10] = 0xff, 0xff }, 96, ADDRESS_PUBLIC }, 12, 0 },
    { { { 0x00, 0x64, 0xff, 0x9b }, 96, ADDRESS_PUBLIC }, 12, 0 }, /* NAT64 */
    { { { 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01 }, 48, ADDRESS_PRIVATE },
      12,
      0 },                                                            /* a site's own NAT64 */
    { { { 0x20, 0x02 }, 16, ADDRESS_PUBLIC }, 2, 0 },                 /* 6to4 */
    { { { 0x20, 0x01, 0x00, 0x00 }, 32, ADDRESS_PUBLIC }, 12, 0xff }, /* Teredo */
};

bool address_parse(const char *text, struct address *address)
{
    memcpy(address->bytes, mapped_prefix, sizeof mapped_prefix);
    return inet_pton(AF_INET, text, address->bytes + sizeof mapped_prefix) == 1 ||
           inet_pton(AF_INET6, text, address->bytes) == 1;
}

bool address_is_ipv4(const struct address *address)
{
    return memcmp(address->bytes, mapped_prefix, sizeof mapped_prefix) == 0;
}

void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + sizeof mapped_prefix, text, ADDRESS_TEXT_SIZE);
    else
        inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_SIZE);
}

static bool in_range(const struct range *range, const uint8_t *bytes)
{
    unsigned whole = range->bits / 8;
    unsigned rest = range->bits % 8;
    return memcmp(bytes, range->prefix, whole) == 0 &&
           (rest == 0 || (bytes[whole] ^ range->prefix[whole]) >> (8 - rest) == 0);
}

static enum address_class look_up(const struct range *range, const uint8_t *bytes)
{
    while (!in_range(range, bytes))
        range++;
    return range->class;
}

enum address_class address_classify(const struct address *address)
{
    for (size_t i = 0; i < ARRAY_SIZE(carriers); i++) {
        if (!in_range(&carriers[i].range, address->bytes))
            continue;
        uint8_t inner[16] = { 0 };
        for (size_t j = 0; j < 4; j++)
            inner[j] = address->bytes[carriers[i].offset + j] ^ carriers[i].mask;
        enum address_class class = look_up(ipv4_ranges, inner);
        return class > carriers[i].range.class ? class : carriers[i].range.class;
    }
    return look_up(ipv6_ranges, address->bytes);
}

const char *address_class_name(enum address_class class)
{
    static const char *const names[] = {
        [ADDRESS_PUBLIC] = "public",           [ADDRESS_PRIVATE] = "private",
        [ADDRESS_LOOPBACK] = "loopback",       [ADDRESS_LINK_LOCAL] = "link-local",
        [ADDRESS_METADATA] = "cloud metadata", [ADDRESS_RESERVED] = "reserved",
    };
    return names[class];
}
