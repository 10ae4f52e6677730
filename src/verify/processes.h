/* The host's look at the processes of a test. */
#pragma once

#include <sys/types.h>

/* A number in the process's status; 0 if there is none. */
unsigned long long process_number(pid_t pid, const char *name, int base);
/* The living process whose name is the start of the mark, or 0. */
pid_t process_find(const char *mark);
/* Kills all the caller's descendants, and waits for them. Orphans must fall to the caller. */
void process_end_descendants(void);
