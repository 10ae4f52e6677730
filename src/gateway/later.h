/* Work put off until the event loop has run its callbacks, so that no callback is re-entered. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct later {
    void (*run)(struct later *later);
    TAILQ_ENTRY(later) link;
    bool queued;
};

/* Does nothing if it is queued already. */
void later_queue(struct later *later);
void later_cancel(struct later *later);
/* Runs all that is queued, and all that this queues. Only for the event loop, or as the last act of
 * a callback that it has made. */
void later_run_all(void);
