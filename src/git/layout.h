/* Finds and reads a repository's files. Trusts what they say, so use it only to protect more. */
#pragma once

#include "git/config.h"
#include "git/index.h"

/* Where the .git in this folder leads, without symlinks; NULL if nowhere. */
must_check char *git_layout_git_dir(const char *top);
/* The folder that a git folder shares with other worktrees, which may be itself. */
returns_memory char *git_layout_common_dir(const char *git_dir);

/* Where a setting of the type "pathname" leads. A relative one starts at `base`. */
returns_memory char *git_layout_expand(const char *value, const char *base, const char *home);

/* Both read as much as they can of a file that is missing, unreadable or malformed. */
void git_layout_read_config(const char *path, struct git_config *config);
void git_layout_read_index(const char *git_dir, git_index_visitor *visit, void *context);

/* Reads a whole index of either size of id, or visits nothing. The shared part of a split one is
 * looked for in these folders, of which any may be -1. */
must_check bool git_layout_parse_index(struct cursor index, const int *dir_fds, size_t dir_count,
                                       git_index_visitor *visit, void *context);

/* The text of a symbolic ref such as HEAD, or its id, from its file or the reftable. May be NULL.
 */
must_check char *git_layout_read_ref(const char *git_dir, const char *name);
