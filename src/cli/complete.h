/* Tells a shell what can be typed next. The scripts in packaging/completions call it. */
#pragma once

#include "cli/command.h"

/* `riegel --complete WORD...`: the last word is the unfinished one, and may be empty. Prints either
 * one of the lines "files", "folders" and "commands", which leave the search to the shell, or the
 * line "words" and then one "WORD<tab>MEANING" a line. `agent` is the command without a name. */
int complete_print(const struct command *const *commands, size_t count, const struct command *agent,
                   char *const *words);
