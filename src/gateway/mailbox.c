/* The gateway's end of a channel. */
#include "gateway/mailbox.h"

#include "gateway/gateway.h"

#include <fcntl.h>
#include <poll.h>

enum { MAX_UNSENT_BYTES = 32 << 20, DRAIN_TIMEOUT_MS = 2000 };

struct letter {
    STAILQ_ENTRY(letter) link;
    uint8_t type;
    struct buf body;
};

static void on_readable(int fd, short what, void *context)
{
    (void)what;
    const struct mailbox *box = context;
    struct error err = { 0 };
    int result = channel_dispatch(fd, box->rules, box->rule_count, NULL, &err);
    if (result < 0 || (result == 0 && box->vital))
        gateway_exit(result < 0 ? &err : NULL);
    if (result == 0)
        event_del(box->readable);
}

/* Returns whether the letter is dealt with. A peer that is gone shows on the reading side. */
static bool deliver(const struct mailbox *box, uint8_t type, const struct buf *body)
{
    if (channel_send(box->fd, type, body) == 0 || errno == EPIPE || errno == ECONNRESET)
        return true;
    if (errno != EAGAIN)
        abort();
    return false;
}

static bool send_unsent(struct mailbox *box)
{
    for (struct letter *letter; (letter = STAILQ_FIRST(&box->unsent));) {
        if (!deliver(box, letter->type, &letter->body))
            return false;
        STAILQ_REMOVE_HEAD(&box->unsent, link);
        box->unsent_bytes -= sizeof *letter + letter->body.length;
        buf_free(&letter->body);
        free(letter);
    }
    return true;
}

static void on_writable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct mailbox *box = context;
    if (!send_unsent(box))
        gateway_watch(box->writable);
}

void mailbox_open(struct mailbox *box, int fd, const struct message_rule *rules, size_t rule_count,
                  bool vital)
{
    *box = (struct mailbox){
        .fd = fd,
        .vital = vital,
        .rules = rules,
        .rule_count = rule_count,
        .readable = gateway_event(fd, EV_READ | EV_PERSIST, on_readable, box),
        .writable = gateway_event(fd, EV_WRITE, on_writable, box),
    };
    STAILQ_INIT(&box->unsent);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (vital)
        event_priority_set(box->readable, 0);
    gateway_watch(box->readable);
}

void mailbox_send(struct mailbox *box, uint8_t type, const struct buf *body)
{
    if (!box->readable || (STAILQ_EMPTY(&box->unsent) && deliver(box, type, body)))
        return;
    struct letter *letter = xmalloc(sizeof *letter);
    *letter = (struct letter){ .type = type, .body = BUF_INIT(CHANNEL_MAX_BODY) };
    if (body)
        buf_put(&letter->body, body->data, body->length);
    STAILQ_INSERT_TAIL(&box->unsent, letter, link);
    box->unsent_bytes += sizeof *letter + letter->body.length;
    /* Traffic must not outrun its record: rather stand still. */
    if (box->unsent_bytes > MAX_UNSENT_BYTES) {
        mailbox_drain(box);
        if (box->unsent_bytes > MAX_UNSENT_BYTES)
            abort();
    }
    gateway_watch(box->writable);
}

void mailbox_drain(struct mailbox *box)
{
    struct pollfd wait = { .fd = box->fd, .events = POLLOUT };
    while (!send_unsent(box) && TEMP_FAILURE_RETRY(poll(&wait, 1, DRAIN_TIMEOUT_MS)) > 0)
        ;
}
