/* Reads the names in git's index file, versions 2 to 4. */
#pragma once

#include "base/buf.h"

/* Bits of an entry's flags. The upper half is the extended flags. */
enum {
    GIT_INDEX_STAGE = 0x3000,
    GIT_INDEX_ASSUME_UNCHANGED = 0x8000,
    GIT_INDEX_INTENT_TO_ADD = 0x2000 << 16,
    GIT_INDEX_SKIP_WORKTREE = 0x4000 << 16,
};

struct git_index_entry {
    const char *path;
    uint32_t mode, flags;
    uint32_t inode;       /* its low bits, when git last looked */
    struct cursor object; /* the raw object id */
};

/* Returns false to stop. The entry is valid during the call. */
typedef bool git_index_visitor(void *context, const struct git_index_entry *entry);

/* Visits the entries in the order of strcmp. `id_size` is 20, or 32 in a SHA-256 repository.
 * Fails on a malformed index. Of a split index it sees only the part in this file. */
must_check bool git_index_read(struct cursor index, size_t id_size, git_index_visitor *visit,
                               void *context);

/* Whether the index is well formed for this size of id, up to its checksum. `link` gets the data of
 * a split index's extension, which starts with the shared index's id; otherwise it is empty. */
must_check bool git_index_find_link(struct cursor index, size_t id_size, struct cursor *link);
/* Like git_index_read, for all that a split index and its shared one hold together. */
must_check bool git_index_read_split(struct cursor index, struct cursor shared, size_t id_size,
                                     git_index_visitor *visit, void *context);
