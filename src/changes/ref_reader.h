/* Reads the present value of refs, whether git keeps them in files or in a reftable. */
#pragma once

#include "changes/tree.h"
#include "git/reftable.h"
#include "workspace/journal_refs.h"

/* Zeroed, it is empty. It saves reading packed refs and tables again while they stay the same. */
struct ref_reader {
    struct refs_cache files;
    struct reftable table;
};

#define cleanup_ref_reader cleanup(ref_reader_free)
void ref_reader_free(struct ref_reader *reader);

/* `name` may be "HEAD". A missing ref is "". Fails on what git would not have written. */
must_check bool ref_reader_get(struct ref_reader *reader, struct tree *tree, enum journal_root root,
                               const char *git_dir, const char *name, char value[REFS_VALUE_MAX]);

/* For people: the start of an id, or the name that a symbolic ref leads to. */
returns_memory char *ref_value_text(const char *value);
