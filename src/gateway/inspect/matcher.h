/* Finds secrets in bytes: plain, as base64 or hexadecimal, and under URL or JSON escapes. Letter
 * case and line breaks make no difference. No I/O.
 *
 * The cell chooses the bytes and can time the search, so a secret's beginning must not make it any
 * slower, or the secret could be guessed one letter at a time. */
#pragma once

#include "base/buf.h"

/* Zeroed, it finds nothing. */
struct matcher {
    struct pattern *patterns;
    size_t count;
    size_t reach; /* no match spans more bytes, short of needless escapes */
    struct matcher_tables *tables;
};

struct match {
    size_t id;
    size_t start, end;
};

void matcher_free(struct matcher *matcher);
/* Ignores a secret that is too short or too long (see wire.h). */
void matcher_add(struct matcher *matcher, const char *secret, size_t id);

/* Reports each match that ends after the offset `from`. The callback may overwrite the match, but
 * not use the matcher. */
void matcher_scan(const struct matcher *matcher, struct cursor data, size_t from,
                  void (*found)(void *context, const struct match *match), void *context);

/* Overwrites a match with letters that keep JSON, URLs and base64 well-formed. */
void matcher_blank(uint8_t *data, const struct match *match);
