/* Reads any version of a workspace's index: the host's, a journal's or a staged run's. */
#pragma once

#include "changes/tree.h"
#include "git/index.h"

/* Where an index lies or lay, which is where the shared part of a split one is. */
struct index_site {
    struct tree *host, *upper; /* the second may be NULL */
    enum journal_root root;
    const char *path;
};

/* Visits every entry, or none. `fd` may be -1. */
must_check bool index_visit(struct index_site site, int fd, git_index_visitor *visit,
                            void *context);

/* A hash of the entries, which stays the same when git only refreshes the file. 0 if it cannot be
 * read. */
uint64_t index_fingerprint(struct index_site site, int fd);
/* For a fingerprint from a record. */
bool index_matches(struct index_site site, int fd, uint64_t fingerprint);
