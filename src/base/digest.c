/* SHA-256 as hexadecimal text. */
#include "base/digest.h"

#include <sha2.h>

struct digest digest_of(const void *data, size_t length)
{
    struct digest digest;
    SHA256Data(data, length, digest.hex);
    return digest;
}
