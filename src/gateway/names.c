/* Gives each name that the cell looks up a made-up address. */
#include "gateway/names.h"

#include "base/map.h"
#include "base/netwire.h"
#include "base/text.h"

#include <netinet/in.h>

/* 29.64.0.0/10 is assigned, so that no client's filter lists it, but serves no public host. No
 * packet goes there: the cell has no route, and its connections are turned to the gateway. */
#define PUBLIC_LOOKING_BASE 0x1d400000U

enum { FIRST_NUMBER = 256, NUMBERS = 1 << 21 };

struct name {
    uint32_t number;
    char host[];
};

static struct map by_host;
static struct name *slots[NAMES_MAX]; /* by number */
static uint32_t next_number;

static const struct name *add(const char *host)
{
    struct name **slot = &slots[next_number % NAMES_MAX];
    if (*slot)
        free(map_remove(&by_host, (*slot)->host));
    size_t size = strlen(host) + 1;
    *slot = xmalloc(sizeof **slot + size);
    (*slot)->number = next_number;
    memcpy((*slot)->host, host, size);
    map_put(&by_host, host, *slot);
    next_number = (next_number + 1) % NUMBERS;
    return *slot;
}

uint32_t names_address(const char *host, bool public_looking)
{
    if (streq(host, "localhost") || ends_with(host, ".localhost"))
        return INADDR_LOOPBACK;
    if (streq(host, NAMES_PROXY))
        return NETWIRE_GATEWAY_ADDRESS;
    const struct name *name = map_get(&by_host, host);
    return (public_looking ? PUBLIC_LOOKING_BASE : NETWIRE_SYNTHETIC_BASE) + FIRST_NUMBER +
           (name ? name : add(host))->number;
}

bool names_host(const struct address *address, char host[HOST_SIZE])
{
    struct cursor tail = cursor_of(address->bytes + 12, 4);
    uint32_t value = 0;
    if (address_is_ipv4(address) && cursor_get_u32(&tail, &value)) {
        uint32_t base = value & NETWIRE_SYNTHETIC_MASK;
        uint32_t number = value - base - FIRST_NUMBER;
        const struct name *name = slots[number % NAMES_MAX];
        if (value == NETWIRE_GATEWAY_ADDRESS)
            return text_copy(host, HOST_SIZE, NAMES_PROXY);
        if ((base == NETWIRE_SYNTHETIC_BASE || base == PUBLIC_LOOKING_BASE) && name &&
            name->number == number)
            return text_copy(host, HOST_SIZE, name->host);
        if (base == NETWIRE_SYNTHETIC_BASE)
            return false;
    }
    address_format(address, host);
    return true;
}
