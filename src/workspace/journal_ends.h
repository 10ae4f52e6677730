/* The journal's file "ends": when the run had finished with each file that it wrote. A later change
 * to one is somebody else's. The file is missing if the run was killed. */
#pragma once

#include "workspace/journal_entry.h"

struct journal_end {
    struct file_id id;
    int64_t time_ns; /* INT64_MIN if somebody else is known to have written to it */
};

/* Zeroed, it is empty. */
struct journal_ends {
    struct journal_end *items;
    size_t count;
};

void journal_ends_free(struct journal_ends *ends);
/* Returns -1 with errno set. */
must_check int journal_ends_save(const struct journal_ends *ends, int journal_fd);
/* What cannot be read is left out. */
void journal_ends_load(struct journal_ends *ends, int journal_fd);
/* Whether this file has been written to since the run was done with it. */
bool journal_ends_passed(const struct journal_ends *ends, const struct file_state *now);
