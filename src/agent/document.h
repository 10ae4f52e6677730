/* The agents' settings as JSON values: looking into them, and merging them. Every function takes
 * NULL, or a value of the wrong type, as empty. */
#pragma once

#include "base/jsonc.h"

enum { DOCUMENT_MAX_BYTES = 64 << 20 };

/* TOML if the name ends in ".toml", else JSON, which may have comments. The result is an object. */
must_check json_t *document_parse(const char *name, struct cursor text, struct error *err);
returns_memory char *document_format(const char *name, json_t *document);

/* Follows a list of keys that ends with NULL. With `make`, adds the objects that are missing. */
json_t *document_follow(json_t *root, bool make, const char *const *keys);

#define member(root, ...) document_follow(root, false, (const char *[]){ __VA_ARGS__, NULL })
#define member_made(root, ...) document_follow(root, true, (const char *[]){ __VA_ARGS__, NULL })
/* The text, or NULL if it is missing or empty. */
#define member_text(root, ...) document_text(member(root, __VA_ARGS__))

const char *document_text(const json_t *value);
bool document_lists(const json_t *array, const char *text);
/* Appends to the array under `key`, made if need be, unless it holds an equal value. Takes it. */
void document_append(json_t *object, const char *key, json_t *value);
/* Removes the members whose names match one of the wildcards in the array. */
void document_remove(json_t *object, const json_t *patterns);

/* Lays a copy of `layer` over `base`. Objects merge; arrays are joined or replaced. */
void document_overlay(json_t *base, json_t *layer, bool join_arrays);
/* Makes in `target` each change that turned `before` into `after`, and leaves the rest alone. */
void document_apply_changes(json_t *target, json_t *before, json_t *after);
