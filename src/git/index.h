/* Reads the names in git's index file, versions 2 to 4. */
#pragma once

#include "base/buf.h"

struct git_index_entry {
    const char *path;
    uint32_t mode;
    struct cursor object; /* the raw object id */
};

/* Returns false to stop. The entry is valid during the call. */
typedef bool git_index_visitor(void *context, const struct git_index_entry *entry);

/* Visits the entries in the order of strcmp. `id_size` is 20, or 32 in a SHA-256 repository.
 * Fails on a malformed index. Of a split index it sees only the part in this file. */
must_check bool git_index_read(struct cursor index, size_t id_size, git_index_visitor *visit,
                               void *context);
