/* A list of owned strings. Zeroed, it is empty. */
#pragma once

#include "base/buf.h"

struct strv {
    char **items; /* NULL while empty; otherwise items[count] is NULL, as exec wants */
    size_t count;
};

#define cleanup_strv cleanup(strv_free)

void strv_free(struct strv *list);
void strv_add(struct strv *list, const char *text);
/* Takes ownership of the text. */
void strv_push(struct strv *list, char *text);
/* Adds each part of the text between separators, empty ones too. */
void strv_split(struct strv *list, const char *text, char separator);
void strv_remove(struct strv *list, size_t index);
bool strv_contains(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
returns_memory char *strv_join(const struct strv *list, const char *separator);

void strv_pack(const struct strv *list, struct buf *out);
must_check bool strv_unpack(struct strv *list, struct cursor *in);
