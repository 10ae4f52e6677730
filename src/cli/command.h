/* A command of the riegel program, and its parsed command line. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

enum { EXIT_FINDING = 1, EXIT_ERROR = 2 };

/* Lists of flags end with a row whose name is NULL. */
struct flag {
    const char *name;  /* without dashes */
    char letter;       /* or 0 */
    const char *value; /* what to call its value in the help, or NULL if it takes none */
    const char *help;
};

struct args {
    const struct command *command;
    struct given_flag {
        const struct flag *flag;
        const char *value;
    } * flags; /* in the order typed */
    size_t flag_count;
    struct strv words; /* what is not a flag */
    struct strv rest;  /* what follows "--", or the first word if that ends the flags */
};

struct command {
    const char *name;
    const char *synopsis; /* what follows the name; one form a line */
    const char *summary;  /* one line, for the list of commands */
    const char *about;    /* more for --help, or NULL */
    const struct flag *flags, *shared_flags;
    size_t max_words;
    bool takes_rest;
    bool word_ends_flags;
    bool starts_run; /* errors exit with 125, not 2 */
    /* Returns the exit status, or -1 with err set. */
    int (*run)(const struct args *args, struct error *err);
};

#define cleanup_args cleanup(args_free)

/* Parses what follows the command's name. Returns 1 if --help was asked for. Borrows argv. */
must_check int args_parse(struct args *args, const struct command *command, char *const *argv,
                          struct error *err);
void args_free(struct args *args);
bool args_has(const struct args *args, const char *name);
/* The flag's last value, or NULL. */
const char *args_value(const struct args *args, const char *name);

/* The flag that a word such as "--net=x" or "-q" names, or NULL. */
const struct flag *command_find_flag(const struct command *command, const char *word);
void command_print_help(const struct command *command);
void command_print_flags(const struct flag *flags);
