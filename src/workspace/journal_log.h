/* The journal's file "log": entries appended through a shared mapping, which outlives kill -9. */
#pragma once

#include "workspace/journal_entry.h"

/* An entry is written whole, then marked as begun, and settled once its change has been tried. */
enum log_outcome { LOG_UNWRITTEN, LOG_BEGUN, LOG_DONE, LOG_FAILED };

struct log_writer {
    int fd; /* -1 before the first entry */
    uint8_t *header, *window, *latest;
    void *pulse;
    uint64_t window_start, window_end, end;
};

/* Makes the files at the first call. Returns -1 with errno set. */
must_check int log_append(struct log_writer *log, int dir_fd, const struct buf *entry);
void log_settle(struct log_writer *log, enum log_outcome outcome);
/* Overwrites the start of the latest entry. */
void log_amend(struct log_writer *log, const struct buf *start);
/* Notes that the run was still at work just now. */
void log_touch(struct log_writer *log);
void log_close(struct log_writer *log);

struct log_reader {
    int fd;
    void *mapping;
    size_t size;
    struct cursor rest;
    int64_t last_alive_ns; /* the latest moment at which the writer is known to have lived */
};

#define cleanup_log_reader cleanup(log_reader_close)

/* Returns 1, or 0 if there is no log. With `wait`, first waits until nobody else writes the log or
 * reads it in this way. */
must_check int log_reader_open(struct log_reader *log, int dir_fd, bool wait, struct error *err);
/* Returns the outcome of the next entry that did not fail, 0 at the end, or -1 if it is damaged. */
must_check int log_reader_next(struct log_reader *log, struct journal_entry_copy *copy);
void log_reader_close(struct log_reader *log);
