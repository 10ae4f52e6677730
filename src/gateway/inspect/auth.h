/* The forms in which a header carries a key. No I/O. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>

/* If the header's value is the placeholder in a known form, returns the same form with `real` in
 * its place; otherwise NULL. The forms leave no room for a second key beside it:
 *
 *     KEY    Scheme KEY    [Scheme] name=KEY    [Scheme] name="KEY"
 *     Basic base64(user:KEY)    Basic base64(KEY:)    Basic base64(KEY)     */
must_check char *auth_swap(const char *value, const char *placeholder, const char *real);

/* Whether the placeholder is anywhere in the value, also within Basic. */
bool auth_mentions(const char *value, const char *placeholder);

/* Whether the value holds no key at all, as clients send it when theirs is unset. */
bool auth_is_empty(const char *value);

/* Whether a server that takes a key in the header `own` is likely to take one in `other` too. */
bool auth_headers_alike(const char *own, const char *other);
