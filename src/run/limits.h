/* The limits on a run's time, memory, processors and processes. */
#pragma once

#include <stdbool.h>

enum limit_kind { LIMIT_TIME, LIMIT_MEMORY, LIMIT_CPUS, LIMIT_PROCESSES, LIMIT_KINDS };

/* All text is static. */
struct limit_means {
    const char *key;   /* such as "limits.memory" */
    const char *means; /* such as "cgroup v2" */
    bool exact;        /* a cell can neither pass the limit nor lift it */
    const char *fix;   /* how to get exact means, or "" */
};

/* How each limit would be held in a run started from here. Changes nothing. */
void limits_describe(struct limit_means means[LIMIT_KINDS]);
