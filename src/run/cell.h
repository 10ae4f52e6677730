/* The supervisor's hold on the cell. Parts use what run/run.h declares instead. */
#pragma once

#include "cell/launch.h"
#include "run/run.h"

enum cell_phase { CELL_BUILDING, CELL_READY, CELL_ENDED };

struct run_cell {
    struct cell process;
    enum cell_phase phase;
    int wait_status;   /* the command's */
    int forced_status; /* from run_end, or -1 */
    bool failed;
    struct error failure;
    bool stop_requested; /* a stop signal was passed on */
    bool winding_up;     /* see struct tier */
    struct event *control_event, *kill_timer;
    struct served *served; /* see run/serve.c */
    size_t served_count;
    struct map bound; /* target -> struct stat of what run_cell_bind last put there */
};

/* In this order. Closing makes sure that the command and all its children are dead. */
must_check int run_cell_open(struct run *run, struct error *err);
must_check int run_cell_build(struct run *run, struct error *err);
must_check int run_cell_execute(struct run *run, struct error *err);
void run_cell_close(struct run *run);
void run_cell_reap(struct run *run);

/* Before run_cell_build: gives up the first process for one in the container, as container_launch
 * does. */
struct container;
must_check int run_cell_move(struct run *run, struct container *container, struct error *err);

/* Handles what the first process has said so far. */
void run_cell_listen(struct run *run);
/* To the command, or to the foreground process group of the cell's terminal. */
void run_cell_signal(struct run *run, int number, bool to_group);
void run_cell_foreground(struct run *run);

/* Closes the channels of run_serve. */
void run_serve_close(struct run *run);

/* Passes the user's signals on to the command from now on. */
must_check int run_signals_start(struct run *run, struct error *err);
void run_signals_stop(void);
/* Stops riegel as the command has stopped, and continues the command when riegel is continued. */
void run_signals_mirror_stop(struct run *run, int number);
