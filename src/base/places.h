/* Finds the folders that a command works with. Every path is absolute and free of symlinks. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct places {
    char *home;
    char *cwd; /* where the command starts: the current folder if it is in the workspace */
    char *workspace;
    /* NULL outside git. The two differ in a linked worktree. They lie outside the workspace only
     * if they point back at it. */
    char *git_dir;
    char *git_common_dir;
    char *config_dir; /* $XDG_CONFIG_HOME/riegel; may not exist */
    char *state_dir;  /* $XDG_STATE_HOME/riegel; may not exist */
    /* Below state_dir, and may not exist: what all worktrees of this repository share, and what
     * belongs to this workspace alone. */
    char *repository_state;
    char *workspace_state;
    struct strv writable; /* what the policy lets this run write besides; empty until it is known */
};

#define cleanup_places cleanup(places_free)

/* `workspace` is the -C option, or NULL. Creates nothing. Zero *places first. */
must_check int places_find(struct places *places, const char *workspace, struct error *err);
/* Refuses a workspace that is /, the home or above it, or that overlaps riegel's own folders. */
must_check int places_check_workspace(const struct places *places, struct error *err);
/* Call before a cell starts, so that deleting .git cannot widen a later workspace. */
must_check int places_remember_top_level(const struct places *places, struct error *err);
void places_free(struct places *places);

/* Makes state_dir or a folder below it, mode 0700, and returns it opened with O_PATH. */
must_check int places_make_state(const char *path, struct error *err);

/* Writes down the version of an existing state folder's layout. places_find refuses a newer one. */
must_check int places_note_layout(const struct places *places, struct error *err);
/* Refuses stored data of a newer format by name, with EPROTONOSUPPORT in err->code. */
must_check int places_check_format(struct error *err, const char *what, long long found, int known);

/* Resolves the symlinks in as much of an absolute path as exists. */
must_check char *places_resolve(const char *path);

/* The path of one of riegel's own programs or libraries, such as "riegel-gateway". */
must_check char *places_own_file(const char *name, struct error *err);
