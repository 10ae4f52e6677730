/* Relays between the user's terminal and the cell's own. The cell never holds the user's. */
#pragma once

#include "run/run.h"

#include <sys/ioctl.h>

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

/* Sees each chunk that the user types for the cell, and appends what the cell is to get instead:
 * at most 16 KiB more than it was given. Set it from `prepare` on. */
typedef void terminal_key_filter(struct run *run, struct cursor typed, struct buf *to_cell);
void run_terminal_on_keys(struct run *run, terminal_key_filter *filter);
/* How often the cell has written the clipboard. */
uint64_t run_terminal_clipboard_writes(const struct run *run);

/* A part of riegel that has the screen and the keyboard for a while. */
struct terminal_guest {
    void (*keys)(struct run *run, struct cursor typed);
    void (*resized)(struct run *run);
    /* The terminal has been taken back, because the run is being suspended or has ended. */
    void (*evicted)(struct run *run);
};

/* Pauses the cell's output and clears a screen for the guest. Returns false while the terminal is
 * another program's. */
bool run_terminal_lend(struct run *run, const struct terminal_guest *guest);
/* Restores the cell's screen, or makes the cell draw it again. */
void run_terminal_take_back(struct run *run);

/* For the guest only. What it types for the cell is dropped if the cell is far behind. */
void run_terminal_show(struct run *run, const struct buf *text);
void run_terminal_type(struct run *run, struct cursor text);
struct winsize run_terminal_size(const struct run *run);
