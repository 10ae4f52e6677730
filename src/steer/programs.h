/* What riegel knows about how common programs read their command lines. */
#pragma once

#include "steer/word.h"

enum syntax_flag {
    SYNTAX_NO_SUBCOMMANDS = 1,
    SYNTAX_ABBREVIATES = 2,    /* "--rec" is "--recursive" */
    SYNTAX_NO_CLUSTERS = 4,    /* "-delete" is one option */
    SYNTAX_OWN_GLOBALS = 8,    /* options before the subcommand are not the subcommand's */
    SYNTAX_VALUES_LISTED = 16, /* no option but those in `valued` takes the next word */
};

/* Each text is a list for names_have, or NULL. Commas join names that mean the same. */
struct syntax {
    const char *programs;
    const char *subcommands; /* NULL in the row for the program as a whole */
    unsigned flags;
    const char *valued;   /* options that take a value */
    const char *switches; /* options that take none */
    const char *compound; /* "-D,-d,-f": the first stands for all the others */
    const char *aliases;  /* of subcommands */
    const char *nested;   /* subcommands that have subcommands */
    const char *own;      /* if the user can define aliases: subcommands that cannot be one */
};

/* Never NULL: for what it does not know, a row that says nothing. */
const struct syntax *syntax_find(const char *program, const char *subcommand);

/* Whether a rule about `wanted` is about this program: "python" is about "python3.11". */
bool program_is(const char *name, const char *wanted);
bool program_is_shell(const char *name);
/* Whether the program goes by argv[0] to choose what it does. */
bool program_is_multicall(const char *name);

/* Some programs are another one in disguise: "git-push", "busybox rm", "python -m pip", "node
 * npm-cli.js". Replaces *name and *args by what that stands for, or returns false. `subcommand` is
 * set if one was part of the name. All is borrowed. */
bool program_unwrap(const char **name, const char **subcommand, struct words *args);
