/* How grants travel: from `riegel ask` through the door, and from `riegel grant`.
 *
 * Both requests begin as grants_pack writes. DOOR_ASK goes on with two strings, the reason and the
 * command, each "" for none. Its reply is a u8, whether all was granted, and a string: a line for
 * each grant, or why not. After a yes with a command, the caller sends one more message, of any
 * type, when the command has ended. The grants are then gone, and the reply is a string with a line
 * for each thing that was refused meanwhile. */
#pragma once

#include "policy/policy.h"
#include "steer/ask/question.h"

enum { GRANTS_MAX = QUESTION_MAX_TOPICS, GRANTS_MAX_TEXT = 4096 };

/* Refuses none, and too many. */
must_check int grants_pack(const struct policy_grant *grants, size_t count, struct buf *out,
                           struct error *err);
