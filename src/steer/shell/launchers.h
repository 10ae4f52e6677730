/* Finds the command that another command is told to run. */
#pragma once

#include "steer/word.h"

/* Whatever is passed is borrowed for the call. */
struct launch_sink {
    void (*command)(void *context, struct words words, bool may_be_builtin);
    void (*text)(void *context, const char *text);
    void (*doubt)(void *context, const char *why);
    /* What follows may run in another folder. */
    void (*moved)(void *context);
    void *context;
};

/* For `env`, `xargs`, `sh -c`, `eval`, `find -exec` and their like. Does nothing for the rest. */
void launcher_follow(const char *program, struct words args, const struct launch_sink *sink);
