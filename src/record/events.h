/* Reads a record's events, in memory that does not grow with their number. */
#pragma once

#include "record/catalog.h"

enum { EVENTS_LINE_MAX = 256 * 1024 };

struct events {
    int fd;
    char *bytes;
    size_t start, end;
};

#define EVENTS_INIT ((struct events){ .fd = -1 })
#define cleanup_events cleanup(events_close)

must_check int events_open(struct events *events, const struct record_info *info,
                           struct error *err);
/* Returns 1 with the next whole line, which is followed by a NUL and lasts until the next call; or
 * 0 if there is none yet. A line that is too long comes in pieces. */
must_check int events_next(struct events *events, struct cursor *line, struct error *err);
void events_close(struct events *events);

bool events_line_is_denial(struct cursor line);
/* Adds up a log that its run did not live to close. */
must_check int events_total(const struct record_info *info, struct record_totals *totals,
                            struct error *err);

struct events_verdict {
    uint64_t lines;    /* that are in order */
    uint64_t bad_line; /* near which the fault lies, or 0 */
    char fault[200];   /* "" if there is none */
    bool end_checked;  /* false for a record that was never closed */
};

/* Tests the hash chain from run.json, through every line, to end.json. */
must_check int events_check(const struct record_info *info, struct events_verdict *verdict,
                            struct error *err);
