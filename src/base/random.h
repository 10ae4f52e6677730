/* Random bytes from the kernel. A failure aborts. */
#pragma once

#include <stddef.h>

void random_bytes(void *out, size_t length);
/* Fills `out` with size - 1 hexadecimal digits and a NUL. */
void random_hex(char *out, size_t size);
