/* Carries a folder's files over a line, and later what has changed in it.
 *
 * A parcel holds regular files, folders and symlinks, with their permission bits and the files'
 * times. It names one entry at a time, so it cannot lead out of its root, and unpacking follows no
 * symlink. Nothing here uses openat2, which a cell lacks. */
#pragma once

#include "base/map.h"
#include "pod/line.h"

#include <sys/stat.h>

/* In the order in which they go in. The home does not come back. */
enum parcel_root { PARCEL_WORKSPACE, PARCEL_GIT, PARCEL_HOME, PARCEL_ROOTS };

enum {
    PARCEL_MAX_GIB = 16, /* these two hold for all that goes one way */
    PARCEL_MAX_ENTRIES = 2000000,
    PARCEL_MAX_DEPTH = 128,
    PARCEL_SAME_MODE = 0xffff,
};

/* What an entry was like when it had been unpacked. */
struct parcel_entry {
    mode_t mode;
    ino_t inode;
    off_t size;
    struct timespec modified, changed;
    struct map children; /* name -> struct parcel_entry */
    bool seen;
};

void parcel_entry_free(struct parcel_entry *entry);

/* One way's worth of parcels. */
struct parcel {
    struct line *line;
    const struct map *skipped; /* absolute paths that are neither read nor written; or NULL */
    uint64_t bytes_left, entries_left;
    size_t left_out;
    size_t unsent;            /* those of them that the peer could not pack */
    char first_left_out[512]; /* "'PATH': WHY"; may come from the peer */
};

struct parcel parcel_of(struct line *line, const struct map *skipped);
void parcel_leave_out(struct parcel *parcel, const char *path, const char *why);
int parcel_too_large(struct error *err);

/* Sends all below the root; or, given `before`, what differs from that. In the second case it
 * leaves out a file that is too large, and opens up what the owner cannot read. */
must_check int parcel_pack(struct parcel *parcel, const char *root, struct parcel_entry *before,
                           struct error *err);
/* The parcel is hostile. No file is left half written, and one that cannot be written does not stop
 * the others: the result is then 1, with err set, and the next parcel can be read. `after`, zeroed
 * or NULL, learns what was unpacked. */
must_check int parcel_unpack(struct parcel *parcel, const char *root, struct parcel_entry *after,
                             struct error *err);
