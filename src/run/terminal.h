/* Relays between the user's terminal and the cell's own. The cell never holds the user's. */
#pragma once

#include "run/run.h"

extern const struct run_part terminal_part;

/* Each of these is harmless in a run without a terminal. */
bool run_terminal_exists(const struct run *run);

/* Takes the master side of the cell's terminal. */
must_check int run_terminal_adopt(struct run *run, int master_fd, struct error *err);

/* The command wants the keyboard. Returns false while riegel is a background job. */
bool run_terminal_claim(struct run *run);
/* Gives the user's terminal its own modes back. Returns whether it was raw. */
bool run_terminal_release(struct run *run);
/* After a resize or a stop: passes the size on, and takes the keyboard if it is due. */
void run_terminal_refresh(struct run *run);
/* Once the cell has ended: shows the rest of its output, and releases the terminal. */
void run_terminal_close(struct run *run);
