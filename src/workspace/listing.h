/* Lists folders for the scans of a workspace, and remembers the listings: as long as a folder's
 * inode and change time stay the same, so do its names, and a cell can set neither. */
#pragma once

#include "base/buf.h"
#include "base/map.h"

#include <time.h>

/* Whether a name that is no folder is worth keeping. */
typedef bool listing_filter(void *context, const char *folder, const char *name, bool symlink);

struct listings {
    listing_filter *keep;
    void *context;
    struct buf old, new;
    struct map index; /* folder -> where its record starts in `old` */
    struct timespec began;
    size_t read_count;
    bool changed;
};

/* `signature` names the filter: listings that were saved under another are not used. */
void listings_load(struct listings *listings, const char *file, const char *signature);
/* Only speed depends on this, so it cannot fail. */
void listings_save(const struct listings *listings, const char *file);
void listings_free(struct listings *listings);

/* Appends each kept name of the folder as a d_type byte, the name and a NUL. The folder is `below`
 * under root_fd, and `path` is its absolute name. Returns -1 with errno set. */
must_check int listings_get(struct listings *listings, int root_fd, const char *below,
                            const char *path, struct buf *names);
enum { LISTING_MAX_BYTES = 256 << 20 };
