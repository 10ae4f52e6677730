/* Writes the journal: what must be known to put a workspace back.
 *
 * Every change below a root goes through one of these calls, from one thread. Each is safe against
 * kill -9 at any point. Each returns 0, or -1 with errno set for the caller in the cell; the change
 * must then not be made. None follows a symlink at `name`. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum journal_root {
    JOURNAL_WORKSPACE,
    JOURNAL_GIT, /* places.git_common_dir, where that lies outside the workspace */
    JOURNAL_ROOTS
};

struct file_state;

/* A name, already resolved. For a root itself, path and name are "" and dir_fd is the root. */
struct journal_place {
    enum journal_root root;
    const char *path; /* below the root: clean, real, shorter than PATH_MAX, ending in `name` */
    /* The parent folder; O_PATH will do. Reach it from the host's own mount, as the journal's
     * folder is: from any other, a deleted file has to be copied instead of moved. */
    int dir_fd;
    const char *name;
    /* Both may be NULL, and only spare a look: what is there, as read a moment ago (with a mode of
     * 0 for nothing), and any earlier state of the folder. */
    const struct file_state *state, *folder;
};

struct journal;

/* Takes dir_fd, the journal's folder, and touches nothing before the first change. Needs /proc,
 * and every Landlock right on that folder. */
struct journal *journal_open(int dir_fd);
void journal_close(struct journal *journal);

/* Before making a file, folder, symlink, FIFO or socket; gives EEXIST if the name is taken. After
 * success, make it (with O_EXCL) and call journal_created before any other journal call. */
must_check int journal_before_create(struct journal *journal, const struct journal_place *place);
/* The same before a hard link. `from` is NULL for a file without a name below a root. */
must_check int journal_before_link(struct journal *journal, const struct journal_place *from,
                                   const struct journal_place *to);
/* `fd` is the new file if it is open, else -1. Keeps errno. Returns what was made, until the next
 * call; its mode is 0 if that is unknown. */
const struct file_state *journal_created(struct journal *journal, const struct journal_place *place,
                                         bool made, int fd);

/* Before opening an existing file for writing, or truncating it. This also covers all that can
 * later be done through that descriptor. A file with hard links that the run did not make is
 * replaced by a private copy: so open it by name afterwards, not through an older descriptor. */
must_check int journal_before_write(struct journal *journal, const struct journal_place *place);
/* Before changing the mode, owner, times or extended attributes. Makes a private copy likewise. */
must_check int journal_before_attributes(struct journal *journal,
                                         const struct journal_place *place);

/* Before renaming a copy of riegel's own, open as `fd`, over a file that the journal has been told
 * of. Without this call the copy would be taken for somebody else's edit. */
must_check int journal_before_swap(struct journal *journal, const struct journal_place *place,
                                   int fd);

/* These two make the change themselves, with the flags and errors of unlinkat and renameat2. */
must_check int journal_unlink(struct journal *journal, const struct journal_place *place,
                              int flags);
must_check int journal_rename(struct journal *journal, const struct journal_place *from,
                              const struct journal_place *to, unsigned flags);

/* Whether this run made what is at the place, for workspace.delete. */
bool journal_is_new(struct journal *journal, const struct journal_place *place);

/* If the latest call failed because the journal could not be written, and not as the change itself
 * would have: why, and what to do. Tell the user. Otherwise NULL. */
const struct error *journal_failure(const struct journal *journal);
