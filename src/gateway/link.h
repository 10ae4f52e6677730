/* One TCP connection, with or without TLS, as a pair of buffers.
 *
 * A link reads only while its owner wants more, and then a small amount that shrinks as links
 * multiply. That is all the back-pressure there is, and what bounds the gateway's memory. No
 * function here calls the owner back before it returns. */
#pragma once

#include "base/buf.h"
#include "gateway/later.h"

#include <event2/buffer.h>
#include <openssl/types.h>

struct link;

struct link_ops {
    /* `in` has grown, `eof` is set, or the handshake has finished. */
    void (*input)(void *owner);
    /* Whether to read. NULL for always. After false, call link_resume when that may have changed.
     */
    bool (*wants_input)(void *owner);
    /* All output has been sent. May be NULL. */
    void (*drained)(void *owner);
    /* The link is of no more use; it is closed when this returns. */
    void (*broken)(void *owner, const char *why);
    /* The timer has run out. NULL to count that as broken. */
    void (*timeout)(void *owner);
};

struct link {
    struct evbuffer *in, *out; /* plain text; after adding to `out`, call link_send */
    bool eof;
    bool reads_past_write_error; /* the peer may have answered before it hung up */
    SSL *ssl;
    struct meter *meter; /* or NULL */

    /* For link.c. */
    int fd, read_error;
    bool from_cell;
    const struct link_ops *ops;
    void *owner;
    struct evbuffer *sealed;
    struct cursor unopened;
    struct event *readable, *writable, *timer;
    struct later flush, replay;
    bool established, reading, blocked, unwritable, ending, ended, closed, abrupt;
};

/* Takes fd, a connected, non-blocking socket. Links from the cell count toward its limit. */
struct link *link_new(int fd, bool from_cell, const struct link_ops *ops, void *owner);
size_t link_count_from_cell(void);

/* Gives the link to another owner, whose `input` is soon called for what is there already. Stops
 * the timer. */
void link_hand_over(struct link *link, const struct link_ops *ops, void *owner);

/* Takes `ssl`. What is in `in` is taken for the start of the handshake. */
void link_start_tls(struct link *link, SSL *ssl);
bool link_is_handshaking(const struct link *link);

void link_send(struct link *link);
bool link_is_flushed(const struct link *link);
bool link_is_congested(const struct link *link);
void link_resume(struct link *link);
/* Has `input` called again soon. */
void link_replay(struct link *link);
/* 0 stops the timer. */
void link_set_timer(struct link *link, unsigned timeout_ms);
/* Closes the sending half once all is sent. */
void link_end(struct link *link);

/* After each of these, the link is no longer the caller's and calls nobody. */

void link_close(struct link *link);
/* Sends what is left, and closes in such a way that the peer gets to read it. */
void link_finish(struct link *link);
/* Sends what is left, and then makes the peer see an error, never a clean end. */
void link_break(struct link *link);
