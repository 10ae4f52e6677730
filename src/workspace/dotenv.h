/* Reads dotenv files, and writes the copy that a cell sees. */
#pragma once

#include "base/buf.h"

enum { DOTENV_MAX_BYTES = 1 << 20 };

/* `harmless` says that the value is plainly no secret, such as a port or a boolean. */
typedef void dotenv_visitor(void *context, const char *key, const char *value, bool harmless);

/* Visits each KEY=VALUE; quotes are taken off. Whatever else the text holds is passed over. */
void dotenv_each(struct cursor text, dotenv_visitor *visit, void *context);
/* Appends the keys, with only the harmless values. */
void dotenv_mask(struct cursor text, struct buf *out);
