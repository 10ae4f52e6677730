/* Reads and writes refs in git's reftable format: a stack of tables, of which the later wins. */
#pragma once

#include "base/map.h"
#include "base/strv.h"

#define REFTABLE_LIST "reftable/tables.list"

/* The limit in bytes is for a whole stack: its tables, and their names once spelled out. */
enum { REFTABLE_MAX_BYTES = 256 << 20, REFTABLE_MAX_TABLES = 4096, REFTABLE_MAX_REFS = 4 << 20 };

/* Zeroed, it is empty. A value is an object's id in hex, or "ref: " and a name. */
struct reftable {
    struct map values; /* name -> value */
    const char *last;  /* if set, names that sort after this one are not read */
    uint64_t next_update;
    size_t bytes;
    bool sha256;
    char *list; /* the text of tables.list, once reftable_load has read it */
};

#define cleanup_reftable cleanup(reftable_free)
void reftable_free(struct reftable *stack);

/* "" if there is no such ref. */
const char *reftable_get(const struct reftable *stack, const char *name);
/* "" deletes the ref. */
void reftable_set(struct reftable *stack, const char *name, const char *value);

/* The file names in a tables.list, oldest first. Fails on one that git would not have written. */
must_check bool reftable_parse_list(struct cursor list, struct strv *names);
/* Lays one table over the stack. Reflogs are passed over. */
must_check bool reftable_add(struct reftable *stack, struct cursor table);
/* Reads a git folder's stack, unless it is still the one that was read last. Follows no symlink.
 * Returns 1, 0 if the folder has no reftable, or -1. */
must_check int reftable_load(struct reftable *stack, int git_fd);

/* Appends the table that goes next on the stack and gives these refs, in the order of strcmp, the
 * values that they have in it. */
must_check bool reftable_write(const struct reftable *stack, const struct strv *names,
                               struct buf *out);
