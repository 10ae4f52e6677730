/* Work put off until the event loop has run its callbacks. */
#include "gateway/later.h"

static TAILQ_HEAD(, later) queue = TAILQ_HEAD_INITIALIZER(queue);

void later_queue(struct later *later)
{
    if (!later->queued)
        TAILQ_INSERT_TAIL(&queue, later, link);
    later->queued = true;
}

void later_cancel(struct later *later)
{
    if (later->queued)
        TAILQ_REMOVE(&queue, later, link);
    later->queued = false;
}

void later_run_all(void)
{
    for (struct later *later; (later = TAILQ_FIRST(&queue));) {
        later_cancel(later);
        later->run(later);
    }
}
