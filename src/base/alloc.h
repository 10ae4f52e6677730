/* Allocation that cannot fail. Out of memory, the process aborts, and the cell dies with it. */
#pragma once

#include "base/cleanup.h"

#include <stdarg.h>
#include <stddef.h>

#define returns_memory __attribute__((malloc, returns_nonnull, warn_unused_result))

returns_memory void *xmalloc(size_t size);
returns_memory void *xcalloc(size_t count, size_t size);
returns_memory char *xstrdup(const char *text);
returns_memory char *xstrndup(const char *text, size_t length);
returns_memory char *xasprintf(const char *format, ...) printf_like(1, 2);
returns_memory char *xvasprintf(const char *format, va_list args) printf_like(1, 0);
must_check void *xreallocarray(void *array, size_t count, size_t size);

/* Returns the array with room for one more element, zeroed. Only for arrays that grow from NULL
 * by this function alone: the capacity is implied by the count. */
must_check void *array_grow(void *array, size_t count, size_t size);

/* Appends a zeroed element and evaluates to a pointer to it. */
#define ARRAY_PUSH(array, count) \
    ((array) = array_grow((array), (count), sizeof *(array)), &(array)[(count)++])
/* An empty array is NULL, to which C lets nothing be added, not even 0. */
#define ARRAY_END(array, count) ((count) ? (array) + (count) : (array))
