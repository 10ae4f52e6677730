/* A record that a command works on, with its workspace and its changes at hand. */
#pragma once

#include "base/strv.h"
#include "changes/git_index.h"
#include "changes/seal.h"
#include "record/catalog.h"

struct subject {
    struct record_info info;
    struct places places; /* of its workspace, with the git folders that it had */
    int record_fd, journal_fd;
    bool staged;
    struct tree host;
    struct tree upper;  /* staged: where the new versions are */
    struct map settled; /* staged: the tree_keys that have been applied or discarded */
    struct change_set set;
    struct subject_later *later;
};

#define SUBJECT_INIT \
    ((struct subject){ .record_fd = -1, .journal_fd = -1, .host = TREE_INIT, .upper = TREE_INIT })
#define cleanup_subject cleanup(subject_close)

/* The key under which a staged run's commits and refs are settled. */
#define SUBJECT_GIT_KEY "git"

/* Works the changes out, if that has not been done. `just_ended` is for the record's own writer. */
must_check int subject_open(struct subject *subject, const struct places *places, const char *id,
                            bool just_ended, struct error *err);
/* Opens the record that the user named; for NULL, the latest run that changed something. Returns 1,
 * or 0 if there is none such. */
must_check int subject_choose(struct subject *subject, const struct places *places,
                              const char *word, struct error *err);
void subject_close(struct subject *subject);

/* Whether the record can hold changes at all; much cheaper than opening it. */
bool subject_has_traces(const char *record_path);
/* Where a staged run's overlay for this root keeps `upper` and `work`. */
returns_memory char *subject_overlay_path(const char *record_path, enum journal_root root);

/* Each opens the content of a regular file, or gives -1. If the new content has been overwritten
 * since, it is looked for in later journals; failing that, *exact is false. */
must_check int subject_open_before(struct subject *subject, const struct change *change);
must_check int subject_open_after(struct subject *subject, const struct change *change,
                                  bool *exact);
/* The same, appending the content, or a symlink's text. Nothing there appends nothing. */
must_check int subject_read_before(struct subject *subject, const struct change *change,
                                   struct buf *out);
must_check int subject_read_after(struct subject *subject, const struct change *change,
                                  struct buf *out, bool *exact);

/* The change to a file in the work tree's own git folder, or in the one that all share. */
const struct change *subject_git_change(const struct subject *subject, bool common,
                                        const char *name);
/* The move of the work tree's own HEAD, if that is in a reftable. */
const struct ref_move *subject_head_move(const struct subject *subject);
/* Visits the entries of a version of the work tree's own index, or none. */
void subject_visit_index(struct subject *subject, int fd, git_index_visitor *visit, void *context);
struct index_site subject_index_site(struct subject *subject, const struct change *change);
/* Whether a path lies in the workspace's own git folder. */
bool subject_in_own_git(const struct subject *subject, enum journal_root root, const char *path);

/* Staged runs. A git folder that the host has too is never written as files. */
bool subject_in_shared_git(const struct subject *subject, const struct change *change);
bool subject_is_waiting(const struct subject *subject, const struct change *change);
bool subject_git_is_waiting(const struct subject *subject);
size_t subject_count_waiting(const struct subject *subject);
void subject_reload_settled(struct subject *subject);
bool subject_is_dropped(const struct subject *subject, const char *key);
must_check int subject_settle(struct subject *subject, const char *key, bool dropped,
                              struct error *err);

/* For the files of this module. The first appends the moves of refs in reftables to a set, which
 * `subject` holds so far. The second takes the change to a tables.list, and says whether git also
 * wrote there from outside the run. */
void seal_tables(struct subject *subject, struct buf *out);
bool seal_table_was_shared(const struct subject *subject, const struct change *list);
