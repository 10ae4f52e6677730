/* Events on the supervisor's loop that own their descriptor. */
#pragma once

#include "run/run.h"

#include <event2/event.h>

/* Takes fd, which is -1 for a timer. Out of memory it aborts, like every allocation. */
static inline struct event *watch_new(struct run *run, int fd, short what,
                                      event_callback_fn callback, void *context)
{
    struct event *event = event_new(run->events, fd, what, callback, context);
    if (!event)
        abort();
    return event;
}

/* Waits, or waits anew, for at most this long. */
static inline void watch_for(struct event *event, uint64_t timeout_ms)
{
    event_add(event, &(struct timeval){ (time_t)(timeout_ms / 1000),
                                        (suseconds_t)(timeout_ms % 1000 * 1000) });
}

/* Frees the event, if there is one, and closes its descriptor. */
static inline void watch_close(struct event **event)
{
    if (!*event)
        return;
    int fd = event_get_fd(*event);
    event_free(take_ptr(event));
    close_fd(&fd);
}
