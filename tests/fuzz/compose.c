/* Compose files. What is found goes into a policy, so it must be a port and nothing else. */
#include "cli/init.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_strv struct strv ports = { 0 };
    init_compose_read(cursor_of(data, size), &ports);
    for (size_t i = 0; i < ports.count; i++) {
        const char *port = ports.items[i];
        if (port[strspn(port, "0123456789")] || *port == '0' ||
            strtoul(port, NULL, 10) - 1 >= UINT16_MAX)
            abort();
    }
    return 0;
}
