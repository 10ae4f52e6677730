/* Does for a guest's terminal what gVisor's does not: keys that send signals, and line editing. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

struct keyboard;

/* Borrows both ends of the terminal, which must be the caller's controlling one. It lasts as long
 * as the process. Returns NULL with errno set. */
struct keyboard *keyboard_new(int master_fd, int terminal_fd);
/* Takes the place of a write() to the master; the context is the keyboard. */
ssize_t keyboard_write(void *context, struct cursor keys);
/* Sends a signal to the foreground process group. */
void keyboard_signal(const struct keyboard *keyboard, int number);
