/* The relay's standard streams and terminal, which stand in for the command's. */
#pragma once

#include "guest/mux.h"

/* Opens a stream for the terminal, if there is one, and for each other standard stream. */
must_check int console_open(struct event_base *events, struct mux *mux, void (*flushed)(void),
                            struct error *err);
/* Whether all of the command's output has been written. `flushed` is called when it becomes so. */
bool console_is_flushed(void);

/* While the keyboard is held, every key goes to the guest's terminal unread. */
void console_hold_keyboard(void);
void console_release_keyboard(void);
void console_send_size(struct mux *mux);
