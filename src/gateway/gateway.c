/* What all of the gateway process shares. */
#include "gateway/gateway.h"

#include "gateway/supervisor.h"
#include "gateway/tally.h"

#include <event2/buffer.h>
#include <poll.h>

struct gateway gateway = { .max_connections = GATEWAY_MAX_CONNECTIONS };

void gateway_exit(const struct error *err)
{
    struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    if (err)
        error_pack(err, &body);
    tally_finish();
    supervisor_send_last(err ? GATEWAY_FAILED : GATEWAY_BYE, &body);
    /* Stay until the cause has been read: the other channels' closing would be noticed first. */
    if (err)
        poll(&(struct pollfd){ .fd = GATEWAY_FD_SUPERVISOR, .events = POLLRDHUP }, 1, -1);
    _exit(err ? 1 : 0);
}

struct event *gateway_event(int fd, short what, event_callback_fn callback, void *context)
{
    struct event *event = event_new(gateway.events, fd, what, callback, context);
    if (!event)
        abort();
    return event;
}

void gateway_watch(struct event *event)
{
    if (event_add(event, NULL) < 0)
        abort();
}

struct evbuffer *gateway_buffer(void)
{
    struct evbuffer *buffer = evbuffer_new();
    if (!buffer)
        abort();
    return buffer;
}

void timer_start(struct event *timer, unsigned timeout_ms)
{
    event_add(timer, &(struct timeval){ timeout_ms / 1000, timeout_ms % 1000 * 1000L });
}
