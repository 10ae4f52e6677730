/* Judges a change to one of git's own files: could it make git on the host run something? Pure. */
#pragma once

#include "base/strv.h"

enum { GIT_GATE_MAX_BYTES = 1 << 20 }; /* a larger file never passes */

enum git_file {
    GIT_FILE_NONE,
    GIT_FILE_CONFIG,    /* config, config.worktree, sequencer/opts, an included file */
    GIT_FILE_MODULES,   /* .gitmodules */
    GIT_FILE_POINTER,   /* a .git that is a file */
    GIT_FILE_GITDIR,    /* worktrees/NAME/gitdir */
    GIT_FILE_COMMONDIR, /* worktrees/NAME/commondir */
    GIT_FILE_TODO,      /* a rebase's list of steps */
    GIT_FILE_STRATEGY,  /* a rebase's merge strategy */
    GIT_FILE_OPTIONS,   /* what `git am` passes to `git apply` when it goes on */
};

/* All paths are absolute and clean. */
struct git_change {
    enum git_file file;
    const char *path;
    struct cursor before, after; /* `before` is what the host has; empty if nothing */
    const char *workspace;
    const char *git_common_dir; /* may be NULL */
    const struct strv *granted; /* further folders in which a remote may lie; may be NULL */
};

/* NULL if the host may have the new content. Otherwise why not, such as "sets core.fsmonitor":
 * text from the cell, for the caller to escape and free. */
must_check char *git_gate_objection(const struct git_change *change);

/* Appends the todo list with every step that runs a command turned into a comment. */
void git_todo_disarm(struct cursor todo, struct buf *out);
