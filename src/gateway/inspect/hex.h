/* Hexadecimal digits. */
#pragma once

#include "base/buf.h"

/* In lower case. */
void hex_encode(struct cursor in, struct buf *out);
/* The value of a digit, or -1. */
int hex_digit(uint8_t character);
/* Reads exactly so many digits, at most 8; moves nothing if it fails. */
must_check bool hex_get(struct cursor *in, size_t digits, uint32_t *value);
