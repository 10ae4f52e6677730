/* Finds the simple commands in shell text (POSIX and bash), wherever they stand. Runs nothing, and
 * accepts some text that a shell would not. What it cannot follow, it says. */
#pragma once

#include "base/strv.h"
#include "steer/word.h"

enum { SHELL_MAX_TEXT = 1 << 20, SHELL_MAX_DEPTH = 64 };

struct shell_command {
    struct word *words; /* at least one; without assignments and redirections */
    size_t count;
    bool nested; /* in a compound command, a substitution, a pipeline or the background */
};

struct shell_script {
    struct shell_command *commands; /* a substitution comes before the command that holds it */
    size_t count;
    struct strv functions; /* that the text defines */
    const char *doubt;     /* why the text may run more than `commands`, or NULL */
    struct strv texts;     /* owns the words' texts */
};

#define cleanup_script cleanup(shell_free)

/* `home` is what "~" and $HOME stand for, or NULL. $PWD becomes ".". Zero *script first. */
void shell_parse(struct shell_script *script, const char *text, const char *home);
void shell_free(struct shell_script *script);
