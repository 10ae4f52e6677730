/* Refuses a sandbox within the cell, and has that recorded.
 *
 * A sandbox asks for a user and a mount namespace at once. That request alone comes here; the
 * kernel refuses every other for a namespace by itself. */
#pragma once

#include "trap/trap.h"

void nesting_start(struct trap_loop *loop);
