/* The first bytes of a TLS connection that is passed through. */
#include "gateway/client_hello.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char host[HOST_SIZE];
    char early_host[HOST_SIZE];
    enum client_hello whole = client_hello_parse(cursor_of(data, size), host);
    enum client_hello early = client_hello_parse(cursor_of(data, size / 2), early_host);
    /* Later bytes cannot change a result. */
    if (early != CLIENT_HELLO_INCOMPLETE && (early != whole || !host_equal(host, early_host)))
        abort();
    return 0;
}
