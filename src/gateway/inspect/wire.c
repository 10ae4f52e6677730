/* Queues messages for a peer that is not reading yet. */
#include "gateway/inspect/wire.h"

#include <event2/event.h>
#include <event2/util.h>

struct outbox_letter {
    struct outbox_letter *next;
    uint8_t type;
    struct buf body;
};

static void drop_first(struct outbox *outbox)
{
    struct outbox_letter *letter = outbox->first;
    outbox->first = letter->next;
    buf_free(&letter->body);
    free(letter);
}

static void flush(evutil_socket_t fd, short what, void *context)
{
    struct outbox *outbox = context;
    (void)what;
    while (outbox->first) {
        const struct outbox_letter *letter = outbox->first;
        if (channel_send(fd, letter->type, &letter->body) < 0 && !letter->body.overflow) {
            if (errno == EAGAIN && event_add(outbox->writable, NULL) == 0)
                return;
            /* The peer would wait for it, or not know a secret. A closed channel ends the run. */
            shutdown(fd, SHUT_RDWR);
        }
        drop_first(outbox);
    }
}

int outbox_open(struct outbox *outbox, struct event_base *events, int fd, struct error *err)
{
    if (evutil_make_socket_nonblocking(fd) < 0 ||
        !(outbox->writable = event_new(events, fd, EV_WRITE, flush, outbox)))
        return error_set(err, errno, "cannot set up the channel for credentials");
    flush(fd, 0, outbox);
    return 0;
}

void outbox_send(struct outbox *outbox, uint8_t type, const struct buf *body)
{
    struct outbox_letter *letter = xcalloc(1, sizeof *letter);
    letter->type = type;
    letter->body = BUF_INIT(CHANNEL_MAX_BODY);
    if (body) {
        buf_put(&letter->body, body->data, body->length);
        letter->body.overflow |= body->overflow;
    }
    if (outbox->first)
        outbox->last->next = letter;
    else
        outbox->first = letter;
    outbox->last = letter;
    if (outbox->writable && outbox->first == letter)
        flush(event_get_fd(outbox->writable), 0, outbox);
}

void outbox_close(struct outbox *outbox)
{
    while (outbox->first)
        drop_first(outbox);
    if (outbox->writable)
        event_free(take_ptr(&outbox->writable));
}
