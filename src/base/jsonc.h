/* Reads JSON as people save it: comments, trailing commas, a byte-order mark, UTF-16, CRLF. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/map.h"

#include <jansson.h>

enum { JSONC_MAX_BYTES = 4 << 20, JSONC_MAX_DEPTH = 64 };

enum jsonc_flag { JSONC_ALLOW_REPEATS = 1 /* the last of a repeated key wins */ };

#define cleanup_json cleanup(json_decrefp)

/* Returns a new reference, or NULL with "NAME:LINE:COLUMN: cause" in err. Text that holds only
 * space and comments is an empty object. */
must_check json_t *jsonc_parse(const char *name, struct cursor text, unsigned flags,
                               struct error *err);
/* The same for a file of the user's own. err->code is ENOENT if it is missing. */
must_check json_t *jsonc_read(const char *path, unsigned flags, struct error *err);

/* Where a value stands. Offsets count bytes of the document's `text`; lines and columns start at 1
 * and are those of the key, for a member of an object. */
struct jsonc_span {
    size_t key_start, start, end;
    unsigned line, column;
};

/* A parsed text that remembers positions. Zeroed, it is empty. */
struct jsonc {
    json_t *root;
    struct buf text;  /* as UTF-8 */
    struct buf plain; /* the same length, with comments and trailing commas blanked */
    struct map spans;
};

#define cleanup_jsonc cleanup(jsonc_free)

must_check int jsonc_load(struct jsonc *document, const char *name, struct cursor text,
                          struct error *err);
void jsonc_free(struct jsonc *document);

/* Each returns NULL for what is not in the document. */
const struct jsonc_span *jsonc_root_span(const struct jsonc *document);
const struct jsonc_span *jsonc_member_span(const struct jsonc *document, const json_t *object,
                                           const char *key);
const struct jsonc_span *jsonc_item_span(const struct jsonc *document, const json_t *array,
                                         size_t index);
