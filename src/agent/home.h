/* Fills the private home. All in it is hostile, and other runs may be using it.
 *
 * A ledger outside the home remembers what was last copied, so that only the host's changes are
 * copied again. Paths inside are relative to the home. */
#pragma once

#include "base/places.h"

#include <jansson.h>

struct agent_launch;

enum { HOME_LEDGER_FORMAT = 1 };

struct home {
    const struct agent_launch *launch;
    int fd; /* borrowed */
    const struct places *places;
    int ledger_dir_fd; /* locked */
    char *ledger_name;
    json_t *ledger, *ledger_as_read;
    size_t files_copied;
};

#define cleanup_home cleanup(home_close)
#define HOME_INIT ((struct home){ .ledger_dir_fd = -1 })

/* Waits while another launch fills this home. If the agent's
 * folder has gone from the home, the ledger starts anew. */
must_check int home_open(struct home *home, const struct agent_launch *launch, const char *folder,
                         struct error *err);
must_check int home_save_ledger(struct home *home, struct error *err);
void home_close(struct home *home);

/* Makes a folder, clearing away whatever stands in its way. Returns it opened with O_PATH. */
must_check int home_make_folder(struct home *home, const char *path, struct error *err);
/* The same for the parent of a file; also removes a folder that has the file's name. */
must_check int home_make_room(struct home *home, const char *path, struct error *err);

/* Makes in the file each change that `from_host` has seen since last time, then lets `adjust` (may
 * be NULL) change it. A file that is missing or broken starts from `from_host`; a broken
 * one is kept as NAME.broken. */
must_check int home_settle(struct home *home, const char *path, json_t *from_host,
                           void (*adjust)(void *context, json_t *document), void *context,
                           struct error *err);

/* Whether this is the first time that the text is offered for this repository. */
bool home_is_news(struct home *home, const char *text);

enum home_copy {
    COPY_SETTING, /* the host's changes and deletions win */
    COPY_HISTORY, /* a file that has grown inside is never replaced */
};

/* Copies a file or a tree of the user's, as far as it has changed, with known secrets blanked. */
must_check int home_copy(struct home *home, const char *from, const char *to, enum home_copy kind,
                         struct error *err);
