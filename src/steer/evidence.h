/* A command line as words in a message, so that the supervisor can judge for itself what the hook
 * says it has stopped. */
#pragma once

#include "steer/verdict.h"

enum { EVIDENCE_MAX_BYTES = 16 * 1024 };

/* Leaves out the arguments that do not fit. `cwd` may be NULL. */
void evidence_pack(const struct command_line *line, const char *cwd, struct buf *out);

/* If the rules deny that command: returns the rule, and sets *target to the command as it should be
 * recorded. Otherwise, also for malformed bytes, returns NULL. Does no I/O. */
const struct command_rule *evidence_confirm(const struct command_rules *rules, struct cursor in,
                                            char **target);
