/* Follows what a cell does to the terminal's state, so that a question can be shown on a plain
 * screen and the cell gets its own state back. A cell that misleads this harms only its own
 * display: whatever could hide a question is undone either way. */
#pragma once

#include "base/buf.h"

enum { SCREEN_MAX_COLOUR_BYTES = 16 * 1024 };

/* Zeroed, it is a terminal as a shell hands it over. */
struct screen {
    bool alternate;
    unsigned flipped; /* bit N: mode N of the table differs from its default */
    unsigned long mouse, other_keys;
    bool kitty_keys, status_line, vt52;
    char region[16];    /* the parameters of the scroll region, or "" */
    struct buf colours; /* the sequences that changed colours */
};

/* `output` holds whole sequences only, as it comes from the terminal filter. */
void screen_follow(struct screen *screen, struct cursor output);
/* A terminal drops its scroll region when its size changes. */
void screen_resized(struct screen *screen);
void screen_free(struct screen *screen);

/* Each appends what to write to the terminal. */

/* Leads to an empty screen, where text is visible and keys and pastes arrive in plain form. */
void screen_enter(const struct screen *screen, struct buf *out);
/* Leads back. What was on the alternate screen is lost, and has to be drawn again. */
void screen_leave(const struct screen *screen, struct buf *out);
/* Undoes what a cell that was killed could not. */
void screen_reset(const struct screen *screen, struct buf *out);
