/* Describes a run's changes, and what is held, as a series of entries. */
#pragma once

#include "changes/host_git.h"
#include "changes/selection.h"
#include "changes/subject.h"

#include <stdio.h>

enum { DIFF_MAX_BYTES = 8 << 20 }; /* a larger file is only named */

enum diff_kind {
    DIFF_FILE,
    DIFF_FOLDER, /* one line for all in it, or for an empty one */
    DIFF_REF,
    DIFF_COMMIT, /* `path` is its id, and `note` its subject */
};

/* Every text may come from the cell. */
struct diff_entry {
    enum diff_kind kind;
    const char *path;
    const char *from;  /* the old path of a renamed file, or NULL */
    const char *state; /* "held", "staged", or NULL for what is on the host */
    const char *why;   /* the rule that protects a held or staged name */
    const char *note;  /* or NULL */
    bool in_git;
    bool unshown;                 /* its content has changed, but is binary, too large or gone */
    uint32_t old_mode, new_mode;  /* 0 for none */
    size_t added, removed;        /* lines */
    struct cursor hunks;          /* from the first "@@" on */
    const struct strv *protected; /* DIFF_COMMIT: the protected names that it touches */
};

typedef void diff_visitor(void *context, const struct diff_entry *entry);

/* Set the first three members and git.places, and zero the rest. */
struct diff {
    diff_visitor *visit;
    void *context;
    const struct selection *selection;
    bool names_only; /* read no content */
    struct host_git git;
    struct diff_pair *pairs;
    size_t pair_count, pair_bytes;
};

#define cleanup_diff cleanup(diff_free)
void diff_free(struct diff *diff);

must_check int diff_files(struct diff *diff, struct subject *subject, struct error *err);
void diff_commits(struct diff *diff, struct subject *subject);
/* A `run_id` of NULL stands for every run. */
must_check int diff_held(struct diff *diff, const struct places *places, const char *run_id,
                         struct error *err);

/* "added", "deleted", "renamed" or "modified". */
const char *diff_status(const struct diff_entry *entry);
/* Such as from a symlink to a file. The hunks then remove all, and add all. */
bool diff_changes_kind(const struct diff_entry *entry);

/* For the files of this module. Entries are visited in order, once their batch has been compared.
 * Queueing copies what it needs. Both buffers are NULL if there is no content to compare. */
must_check int diff_queue(struct diff *diff, const struct diff_entry *entry, struct buf *old,
                          struct buf *new, struct error *err);
must_check int diff_flush(struct diff *diff, struct error *err);
/* Adds to `ignored` the folders with changes in them that git would ignore. */
void diff_find_ignored(struct diff *diff, struct subject *subject, struct map *ignored);
/* Adds the paths that git tracks. */
void diff_find_tracked(struct subject *subject, struct map *tracked);

/* Printing. */
enum diff_format { DIFF_PATCH, DIFF_STAT, DIFF_JSON };

struct diff_printer {
    FILE *out;
    enum diff_format format;
    bool colour;
    bool without_patch; /* DIFF_JSON */
    size_t entries, files, added, removed;
};

diff_visitor diff_print;
void diff_print_end(struct diff_printer *printer, const char *run_id);
