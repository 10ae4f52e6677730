/* The frames of base/podwire.h, over blocking descriptors. One thread may read while another
 * writes. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/podwire.h"

struct line {
    int in_fd, out_fd; /* borrowed */
    int timeout_ms;    /* for each read, or -1 */
    int interrupt_fd;  /* borrowed, or -1: a read with a time-out fails once this is readable */
    struct buf input, output;
    size_t taken; /* of the input */
};

#define cleanup_line cleanup(line_free)

struct line line_of(int in_fd, int out_fd, int timeout_ms);
void line_free(struct line *line);

/* Putting may keep the frame back until the next is sent. `body` may be NULL. */
must_check int line_put(struct line *line, enum pod_frame type, const struct buf *body,
                        struct error *err);
must_check int line_send(struct line *line, enum pod_frame type, const struct buf *body,
                         struct error *err);
/* Puts all that a file holds, or sends all that a socket yields, as POD_DATA. Returns 0 at its end,
 * 1 with errno set if reading it failed, or -1. `budget`, unless NULL, is counted down (EFBIG). */
must_check int line_put_data(struct line *line, int fd, bool promptly, uint64_t *budget,
                             struct error *err);

/* Returns the next frame's type, or -1, also for POD_FAILED. The body lasts until the next call. */
must_check int line_receive(struct line *line, struct cursor *body, struct error *err);
must_check int line_expect(struct line *line, enum pod_frame type, struct cursor *body,
                           struct error *err);
int line_malformed(struct error *err);

/* Writes POD_DATA to a socket until POD_END, and then shuts that direction down. */
must_check int line_to_socket(struct line *line, int fd, struct error *err);
/* The reverse. */
must_check int line_from_socket(struct line *line, int fd, struct error *err);
