/* The command rules that need no policy. */
#pragma once

#include "steer/verdict.h"

bool builtin_may_delete(const char *program);
/* Whether the command removes /, the home, the workspace or a folder above one, with all in it. */
enum match builtin_deletes_root(const struct command_rules *rules, const struct command_line *line,
                                const struct invocation *invocation, struct words args);

/* Whether the command is one that git starts as a step of `parent`, where it loses nothing: `git
 * stash` saves the changes and then runs `git reset --hard`. */
bool builtin_is_git_step(const struct command_line *line, struct words parent);

/* Whether the command changes nothing (read_only.c). What it starts is judged in turn. */
bool builtin_is_read_only(const char *program, struct words args);
