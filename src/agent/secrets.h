/* Tells tokens from plain settings, by name and by shape. It is a guess, and errs towards token. */
#pragma once

#include "base/strv.h"

#include <jansson.h>

/* Whether a variable or a header with this name and value should stay outside. */
bool secret_is_likely(const char *name, const char *value);

/* The text with each token in it replaced by "withheld", or NULL if it holds none. */
must_check char *secret_blank(const char *text);

struct secret_scrub {
    /* May be NULL. Whether to leave a value as it is; `name` is NULL outside a table of variables
     * or headers. */
    bool (*spares)(void *context, const char *name, const char *value);
    void *context;
    struct strv removed; /* gets the names of the members that were removed */
    size_t blanked;      /* counts the other texts that were changed */
};

/* Takes the tokens out of a whole document. */
void secret_scrub(struct secret_scrub *scrub, json_t *document);
