/* Lets the runs in one repository take turns, by locks on one file.
 *
 * A broker judges a name and then changes it. Meanwhile no other run may move a folder above it,
 * or finish a git folder around it. Such changes have the turn alone, and the others share it. */
#pragma once

#include "base/cleanup.h"

enum turn { TURN_NONE, TURN_SHARED, TURN_ALONE };

/* Gives up the present turn, and waits for the new one. Returns -1 with errno set. */
must_check int turn_take(int lock_fd, enum turn turn);
void turn_end(int lock_fd);
