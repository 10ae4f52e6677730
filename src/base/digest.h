/* SHA-256 as hexadecimal text. */
#pragma once

#include <stddef.h>

struct digest {
    char hex[65];
};

struct digest digest_of(const void *data, size_t length);
