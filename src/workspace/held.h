/* The store of changes that wait for `riegel apply`, one for each workspace. Host side only.
 *
 * While a run lasts, a held name needs something on the host to mount its content over, and a held
 * deletion needs the host's file out of the way. held_open repairs both after a crash, so call it
 * before looking at the workspace or its journals. */
#pragma once

#include "base/digest.h"
#include "base/places.h"
#include "base/strv.h"

#include <stdint.h>

enum { HELD_FORMAT = 1, HELD_MAX_NAMES = 4096 };

enum held_change { HELD_ADDED, HELD_MODIFIED, HELD_DELETED };

struct held_entry {
    char *path; /* absolute: in the workspace, or in its git folder outside */
    enum held_change change;
    bool quiet;        /* an agent's local setting, of which nobody is reminded */
    bool host_changed; /* the host's file is no longer what it was when the name was first held */
    char run[32];      /* the id of the run that last changed it */
    char *why;         /* the rule, and for a gated file what the gate objected to; unescaped */
};

struct held_list {
    struct held_entry *items; /* sorted by path */
    size_t count;
};

#define cleanup_held cleanup(held_close_pointer)
#define cleanup_held_list cleanup(held_list_free)

struct held;

/* Borrows `places`. Creates nothing if nothing was ever held. */
must_check struct held *held_open(const struct places *places, struct error *err);
void held_close(struct held *held);
void held_close_pointer(struct held **held);

/* Whether a live run is using the store. Then a held name may be empty or missing on the host, and
 * its content can still change: check and write one and the same copy of it. */
bool held_in_use(const struct held *held);

must_check int held_list(struct held *held, struct held_list *list, struct error *err);
void held_list_free(struct held_list *list);

/* Opens the content with O_PATH | O_NOFOLLOW: a regular file, with the mode it should have, or a
 * symlink. Gives ENOENT for a deletion. Both are -1 with errno set on failure. */
must_check int held_open_content(struct held *held, const char *path);
/* The same for the host's own version, wherever it is at the moment. ENOENT if there is none. */
must_check int held_open_original(struct held *held, const char *path);

/* The host's symlinks that a held deletion has taken out of their places for the moment: appends
 * the path and the text of each. Repairs nothing. */
must_check int held_displaced_symlinks(const struct places *places, struct strv *pairs,
                                       struct error *err);

/* Forgets the change, and leaves the host with its own version. To apply a change, open its
 * content, write that over the host's name (or delete the name), and then call held_applied. */
must_check int held_drop(struct held *held, const char *path, struct error *err);
must_check int held_applied(struct held *held, const char *path, struct error *err);
