/* The first process as the command's parent and session leader: terminal, signals and exit. */
#pragma once

#include "init/command.h"
#include "trap/trap.h"

struct session {
    struct trap_loop *loop;
    struct standby command;
    struct standby engine; /* its pid is 0 if there is none */
    int terminal_fd;       /* the cell's own terminal, or -1 */
    int signal_fd;
    int status; /* the command's, once the loop has stopped */
};

/* Makes the cell's terminal, if the plan wants one, and puts it in place of the host's. */
must_check int session_open(struct session *session, const struct cell_plan *plan,
                            struct error *err);
/* Serves the supervisor's channel, and reaps, until the command has ended. */
must_check int session_serve(struct session *session, const struct cell_plan *plan,
                             struct error *err);
