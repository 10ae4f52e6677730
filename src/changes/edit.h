/* Changes a workspace for undo or apply, under a record and a journal of its own. */
#pragma once

#include "changes/set.h"
#include "changes/tree.h"
#include "git/reftable.h"
#include "record/record.h"

struct edit {
    const struct places *places;
    struct tree *tree;
    const char *action, *of;
    struct record *record; /* made at the first change */
    struct journal *journal;
    /* The reftable that was written last, and the refs in the table that this edit put on top. */
    struct reftable stack;
    struct strv table_refs;
};

/* Waits until no other undo or apply works on this workspace, and clears away what a killed one
 * has left. Returns a descriptor to close when done. */
must_check int edit_lock(const struct places *places, struct error *err);

/* Fill in the first four members, and always end with edit_finish. That closes the tree, and copies
 * the record's id if there is one. */
must_check int edit_start(struct edit *edit, struct error *err);
must_check int edit_finish(struct edit *edit, int exit_status, char *id, struct error *err);
must_check int edit_note(struct edit *edit, const char *what, const char *path, struct error *err);

/* Each of these sets err->code. Missing parent folders are made. */

/* A file, or a folder: ENOTEMPTY if there is something in it, unless `whole`. Missing is success.
 */
must_check int edit_remove(struct edit *edit, enum journal_root root, const char *path, bool whole,
                           struct error *err);
must_check int edit_make_folder(struct edit *edit, enum journal_root root, const char *path,
                                mode_t mode, struct error *err);
/* Puts anything but a folder in place of anything but a folder, in one step. `content_fd` is for a
 * regular file. */
must_check int edit_put(struct edit *edit, enum journal_root root, const char *path,
                        const struct file_version *version, int content_fd, struct error *err);
/* The same with a further name for the file that is open as `fd`. */
must_check int edit_link(struct edit *edit, enum journal_root root, const char *path, int fd,
                         struct error *err);
must_check int edit_attributes(struct edit *edit, enum journal_root root, const char *path,
                               const struct file_version *version, struct error *err);

/* What edit_put needs for a file that is new as of now: no owner, no set-id bits. */
struct file_version edit_fresh_version(uint32_t mode);

/* These take git's own locks. EEXIST: git holds one. ESTALE: the ref is not at `expected`. */
must_check int edit_move_ref(struct edit *edit, const struct ref_move *ref, const char *expected,
                             const char *value, struct error *err);
/* Replaces a file such as HEAD or the index, if it is still the one described by `expected`. */
must_check int edit_put_locked(struct edit *edit, enum journal_root root, const char *path,
                               const struct file_state *expected, int content_fd,
                               struct error *err);

/* For the files of this module. */
must_check int edit_place(struct edit *edit, enum journal_root root, const char *path,
                          struct journal_place *place, struct error *err);
must_check int edit_create(struct edit *edit, const struct journal_place *place, mode_t mode);
must_check int edit_failed(struct edit *edit, const char *path, struct error *err);
