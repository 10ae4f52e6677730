/* Reads and writes TOML as JSON values. The parser runs in riegel-toml, a confined process. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

enum { TOML_MAX_BYTES = 4 << 20 };

/* Returns a new reference, or NULL with "NAME:LINE:COLUMN: cause" in err. Dates, times, inf and nan
 * become strings. */
must_check json_t *toml_parse(const char *name, struct cursor text, struct error *err);
/* The same for a file of the user's own. err->code is ENOENT if it is missing. */
must_check json_t *toml_read(const char *path, struct error *err);

/* Appends the object as a TOML document. TOML has no null, so those are left out. */
void toml_write(json_t *object, struct buf *out);
