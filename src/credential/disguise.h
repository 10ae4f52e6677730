/* Makes placeholders that look like the values they stand for. */
#pragma once

#include "base/places.h"
#include "base/strv.h"

enum { DISGUISE_KEY_SIZE = 65 };

/* The user's key for placeholders, which keeps them the same from run to run and says nothing about
 * the values. It is made on first use; if it cannot be kept, it lasts for this run. */
void disguise_load_key(const struct places *places, char key[DISGUISE_KEY_SIZE]);

/* As long as the value, and never equal to it. Keeps a vendor's prefix, the kind of alphabet, and
 * separators such as those of a UUID. No I/O. */
returns_memory char *disguise(const char *key, const char *value);

/* The placeholder that a command's output got last time, or NULL: so a launch need not run it. */
must_check char *disguise_recall(const struct places *places, const struct strv *command);
void disguise_remember(const struct places *places, const struct strv *command,
                       const char *placeholder);
