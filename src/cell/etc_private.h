/* A cell that root started owns root's files. This finds and covers what not everyone may read of
 * /etc. For any other user it does nothing. */
#pragma once

#include "cell/plan.h"

#include <pthread.h>

/* Zeroed, it has not been started. */
struct etc_search {
    pthread_t thread;
    bool running;
    int failure;
    struct strv found;
};

/* Optional: the search takes as long as the rest of the planning, and can go on beside it. */
void etc_search_start(struct etc_search *search);
/* Call once the plan has all its own files in /etc. Ends the search. */
must_check int etc_search_cover(struct etc_search *search, struct cell_plan *plan,
                                struct error *err);
void etc_search_free(struct etc_search *search);
