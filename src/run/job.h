/* Runs a program on the host without holding up the supervisor's loop. */
#pragma once

#include "base/spawn.h"
#include "run/run.h"

struct job_request {
    struct spawn spawn;      /* its descriptors are ignored, and it gets a session of its own */
    const struct buf *input; /* or NULL */
    size_t max_output;       /* for each stream; with 0 both go to /dev/null */
    bool with_errors;        /* collect stderr too, instead of discarding it */
    uint64_t timeout_ms;
};

/* All is borrowed for the call. */
struct job_result {
    int status;          /* the exit status, or -1 */
    const char *failure; /* for -1, such as "took too long"; otherwise NULL */
    struct cursor output, errors;
};

struct job;
typedef void job_callback(void *context, const struct job_result *result);

/* Calls back once, from the loop; the job is gone by then. Returns NULL, without a call, if the
 * program cannot start. Cancel what is left in your part's `finish`. */
must_check struct job *run_job_start(struct run *run, const struct job_request *request,
                                     job_callback *callback, void *context, struct error *err);
/* Kills the program and its process group, without a call. NULL is a no-op. */
void run_job_cancel(struct job *job);
