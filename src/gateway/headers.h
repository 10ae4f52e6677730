/* The header fields of one HTTP message, in order. Zeroed, the list is empty.
 * Names keep the sender's letter case, and every look-up ignores case. */
#pragma once

#include "base/buf.h"

enum { HEADERS_MAX_BYTES = 64 * 1024, HEADERS_MAX_COUNT = 256 };

struct header {
    const char *name, *value;
};

struct headers {
    struct header *items;
    size_t count;
    size_t bytes; /* of all text that was ever kept */
    struct text_block *blocks;
};

#define cleanup_headers cleanup(headers_free)
void headers_free(struct headers *headers);

/* Returns a terminated copy that lives until headers_free. */
char *headers_keep(struct headers *headers, const void *text, size_t length);

/* The first value of that name, or NULL. */
const char *headers_get(const struct headers *headers, const char *name);
size_t headers_count(const struct headers *headers, const char *name);
/* Whether a field of that name lists the token between its commas, in any case. */
bool headers_have_token(const struct headers *headers, const char *name, const char *token);

/* These copy their arguments. A message with a control character in a value is never sent. */
void headers_add(struct headers *headers, const char *name, const char *value);
void headers_set(struct headers *headers, const char *name, const char *value);
void headers_remove(struct headers *headers, const char *name);
/* Removes each field whose name stands between the commas of `list`, and the one whose value it is.
 */
void headers_remove_listed(struct headers *headers, const char *list);

/* Adds a field from the wire, without the space around its value. Fails on a name that is no token,
 * a control character in the value, or a list that has passed its limits. */
must_check bool headers_take(struct headers *headers, struct cursor name, struct cursor value);
bool headers_are_full(const struct headers *headers);
bool headers_are_valid(const struct headers *headers);
bool header_is_token(struct cursor text);
bool header_is_value(struct cursor text);
bool header_lists(const char *value, const char *token);
struct cursor header_trim_end(struct cursor text);

/* Sets *length to Content-Length, or to -1 without one. Fails unless it is one plain number. */
must_check bool headers_read_length(const struct headers *headers, int64_t *length);
/* Removes Host, Content-Length, Expect and the fields that concern one hop only. */
void headers_drop_transport(struct headers *headers);
