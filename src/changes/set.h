/* What a run changed: for each path, the state before and the state after. */
#pragma once

#include "base/strv.h"
#include "workspace/journal_entry.h"

enum { CHANGES_FORMAT = 1 };

/* Blobs with numbers from here on are made after the run, of content that it left in place. */
#define CHANGES_LATE_BLOB (1ULL << 48)

enum change_flag {
    /* Somebody else changed it too, while the run lasted or after it was killed. */
    CHANGE_FOREIGN = 1,
    /* The old content was changed while it lay under another name, perhaps an unprotected one. */
    CHANGE_SUSPECT = 2,
    CHANGE_GROWN = 4,      /* it has grown since the run renamed it into place */
    CHANGE_SAME_INDEX = 8, /* git's index, with the same entries as before */
};

struct change {
    enum journal_root root, source_root;
    unsigned flags;
    char *path;
    /* Where the old content lay when the run ended, if it was not saved: the run only renamed the
     * file or changed its attributes. Once the blob exists, that counts instead. */
    char *source;
    struct file_version before;
    struct file_state after;
    uint64_t fingerprint; /* of the entries, if `after` is git's index */
};

struct ref_move {
    enum journal_root root;
    char *git_dir;   /* below the root */
    char *name;      /* "refs/...", or in a reftable also "HEAD" */
    char *old, *new; /* "" for none; the same if the ref was only rewritten */
    bool foreign;    /* it may have been moved from outside while the run lasted */
};

struct change_set {
    struct change *items; /* a folder comes right before all that is in it */
    size_t count;
    struct ref_move *moves;
    size_t move_count;
    struct buf bytes; /* what the versions borrow from */
};

#define cleanup_change_set cleanup(change_set_free)
void change_set_free(struct change_set *set);

/* A set is built as bytes, in any order, and then parsed. */
void change_set_begin(struct buf *out);
void change_pack(const struct change *change, struct buf *out);
void ref_move_pack(const struct ref_move *move, struct buf *out);
/* Takes the bytes. */
must_check int change_set_parse(struct change_set *set, struct buf *bytes, struct error *err);

const struct change *change_find(const struct change_set *set, enum journal_root root,
                                 const char *path);
const struct ref_move *ref_move_find(const struct change_set *set, enum journal_root root,
                                     const char *git_dir, const char *name);
/* The index of the first change that is not this one or below it. */
size_t change_subtree_end(const struct change_set *set, size_t index);

/* Whether type, mode, size and time of change agree; for folders, type and mode. */
bool change_same_stamp(const struct file_state *a, const struct file_state *b);
/* Whether group, link text and extended attributes agree. */
bool change_same_details(const struct file_version *old, const struct file_version *now);
/* Whether it is more than a folder's time, or git's own bookkeeping. */
bool change_matters(const struct change *change);
bool change_set_matters(const struct change_set *set);
