/* What the files of the workspace part share. */
#pragma once

#include "run/workspace.h"
#include "workspace/held.h"

#include <time.h>

struct run_workspace {
    struct hidden_list hidden;
    struct timespec began;
    int launch_lock_fd;

    /* In a live run. */
    struct held *held;
    int channel_fd;       /* borrowed from the event loop */
    struct map mounted;   /* the held names that this run has covered */
    struct map questions; /* the broker's number -> int *, the errno that answers it */
    char *journal_failure;
    struct strv rescued; /* a line for each of the first few files */
    size_t rescued_count;
};

/* Opens the file that the brokers of one repository lock. */
must_check int run_workspace_open_lock(const struct run *run, struct error *err);

/* Adds the broker and the held names to the plan. */
must_check int run_broker_prepare(struct run *run, struct error *err);
void run_broker_finish(struct run *run);

/* Serves one of the broker's requests about a held name, and replies. */
must_check int run_held_serve(void *context, struct message *message, struct error *err);
must_check int run_broker_reply(struct run *run, int code, const struct buf *body, const int *fds,
                                size_t fd_count, struct error *err);
