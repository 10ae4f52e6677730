/* Tells whether a cell could have written a path, in this run or in any earlier one. What is there
 * must then choose no host, key, mount or program. */
#pragma once

#include "base/places.h"

enum taint {
    TAINT_NONE,
    TAINT_NOW,       /* in this workspace, in places->writable, or in riegel's state */
    TAINT_WORKSPACE, /* in the workspace of an earlier run */
    TAINT_GRANT,     /* under files.write in an earlier run */
};

/* For a path without symlinks above its last name. Follows none. */
enum taint taint_at(const struct places *places, const char *path);
/* For any absolute path: a symlink on the way counts where it lies as well as where it leads. */
enum taint taint_on_way(const struct places *places, const char *path);
/* Appends the real paths of all workspaces and grants, of this run and of earlier ones. */
must_check int taint_list(const struct places *places, struct strv *paths, struct error *err);
/* A list such as PATH without its relative and tainted entries; "" if none is left. */
returns_memory char *taint_filter_search(const struct places *places, const char *list);
/* What to tell a user who wants a path used all the same: in general, and for this one. */
#define TAINT_WAY_BACK "'riegel policy trust PATH' clears what only earlier cells could write"
returns_memory char *taint_advice(const char *path);

/* Call before a cell can write below a workspace's real path, or below places->writable. Later
 * launches remember it, and it cannot be lifted while this process lives. */
must_check int taint_note_workspace(const struct places *places, const char *path,
                                    struct error *err);
must_check int taint_note_grants(const struct places *places, struct error *err);

/* Takes the user's word for what an absolute path leads to, until a cell can write there again.
 * Appends the real paths that this changed to `lifted`, and to `kept` those below that were
 * workspaces or grants themselves, and stay tainted. */
must_check int taint_lift(const struct places *places, const char *path, struct strv *lifted,
                          struct strv *kept, struct error *err);

/* Makes another state folder distrust all that `places` does. */
must_check int taint_pass_on(const struct places *places, const char *state_dir, struct error *err);
