/* Makes a denied exec look like a command that said why and exited with 126. */
#pragma once

#include "trap/trap.h"

/* Writes "riegel: TEXT" to the caller's stderr, unless that would have to wait. */
void refuse_tell(const struct trap *trap, const char *text);

/* Answers the call. Returns true if the caller exits with 126; false if it could only be given
 * EPERM, as under a debugger, and so may try again. */
bool refuse_exec(const struct trap *trap);
