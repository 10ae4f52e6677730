/* Reaches names below a workspace and its git folder, whatever a cell has left there.
 *
 * No symlink is followed. A folder whose mode shuts its owner out is opened up for the time being,
 * reported with the mode that it had, and given that mode back at the end. */
#pragma once

#include "base/map.h"
#include "base/places.h"
#include "workspace/journal_entry.h"

struct tree {
    char *paths[JOURNAL_ROOTS]; /* absolute; NULL where there is no such root */
    int fds[JOURNAL_ROOTS];
    bool hands_off;          /* never change a mode, because a run is at work here */
    struct journal *journal; /* if set, is told before a mode changes */

    struct map opened_up; /* tree_key -> struct opened_up */
    char *parent_key;
    int parent_fd;
    bool parent_writable;
};

#define TREE_INIT ((struct tree){ .fds = { -1, -1 }, .parent_fd = -1 })
#define cleanup_tree cleanup(tree_close)

/* `git_dir` may be NULL. A root that is missing is treated as empty. */
void tree_open(struct tree *tree, const char *workspace, const char *git_dir);
void tree_open_places(struct tree *tree, const struct places *places);
void tree_close(struct tree *tree);
/* Shuts again what has been opened up. Closing does this too. */
void tree_restore_modes(struct tree *tree);

/* One string for a root and a path, to use as a key. The path starts at its second byte. */
returns_memory char *tree_key(enum journal_root root, const char *path);
enum journal_root tree_key_root(const char *key);
returns_memory char *tree_absolute(const struct tree *tree, enum journal_root root,
                                   const char *path);
/* The reverse; NULL for a path below neither root. Borrows. */
const char *tree_relative(const struct tree *tree, const char *absolute, enum journal_root *root);

/* The rest return -1 with errno set. */

/* The place borrows `path`, and its descriptor lasts until the next call on the tree. */
must_check int tree_place(struct tree *tree, enum journal_root root, const char *path,
                          bool writable, struct journal_place *place);
/* A name that is missing, or lies beyond something other than a folder, has a mode of 0. */
must_check int tree_state(struct tree *tree, enum journal_root root, const char *path,
                          struct file_state *state);
/* The same with link text and extended attributes, which borrow from `space`. */
must_check int tree_version(struct tree *tree, enum journal_root root, const char *path,
                            struct file_version *version, struct buf *space);
/* Opens a regular file for reading, or a folder with O_PATH. */
must_check int tree_open_file(struct tree *tree, enum journal_root root, const char *path);
must_check int tree_open_folder(struct tree *tree, enum journal_root root, const char *path,
                                bool writable);
must_check int tree_read(struct tree *tree, enum journal_root root, const char *path,
                         struct buf *out);
struct strv;
must_check int tree_list(struct tree *tree, enum journal_root root, const char *path,
                         struct strv *names);

/* Call after removing a folder or setting its mode. */
void tree_forget(struct tree *tree, enum journal_root root, const char *path);

/* Whether two regular files hold the same bytes; false if either cannot be read. */
bool tree_same_content(int a_fd, int b_fd);
