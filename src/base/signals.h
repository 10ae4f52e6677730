/* Signals, for a process that stands in for another. */
#pragma once

#include "base/cleanup.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t signal_bit(int number)
{
    return 1ULL << (number - 1);
}

/* The signals that this process ignores, as such bits; and ignoring those. */
uint64_t signals_ignored(void);
void signals_ignore(uint64_t bits);

/* Blocks the signals, and returns a non-blocking signalfd for them or -1. */
must_check int signals_watch(const int *numbers, size_t count);

/* Sends the signal while it has its default effect on the caller. */
void signals_send_unblocked(pid_t target, int number);
/* Ends the caller by the signal, with no core file. */
void signals_die_by(int number);

/* To the command, which leads a process group, or to the foreground group of its terminal (or -1).
 */
void signals_send_to_job(pid_t command, int terminal_fd, int number, bool to_group);
