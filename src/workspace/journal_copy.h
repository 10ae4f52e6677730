/* Copies what a file consists of: its content, and its attributes. All return -1 with errno set. */
#pragma once

#include "workspace/journal_entry.h"

enum {
    COPY_XATTRS_MAX = 256 * 1024,
    COPY_UNKNOWN_ID = 65534, /* what every other user and group looks like from within a cell */
};

/* The name of a numbered file in the journal's folder. */
struct blob_name {
    char text[32];
};
struct blob_name copy_blob_name(uint64_t number);

/* Opens a regular file for reading, also one whose owner has taken that right from themselves. */
must_check int copy_open(int dir_fd, const char *name);
/* Copies a whole file into an empty one, in bounded memory, and leaves holes as holes. */
must_check int copy_content(int from_fd, int to_fd);
/* Copy a regular file into the journal's folder, where it is then either whole or missing. */
must_check int copy_to_journal(int from_fd, int journal_fd, const char *path);
must_check int copy_to_blob(int from_fd, int journal_fd, uint64_t number);

/* Fills in the link text and extended attributes; they borrow from `space`. */
must_check int copy_describe(int dir_fd, const char *name, struct file_version *version,
                             struct buf *space);
/* Gives the version's mode and times to what is open as `fd` (O_PATH will do), and its owner and
 * extended attributes as far as this user may. */
must_check int copy_attributes(int fd, const struct file_version *version);
