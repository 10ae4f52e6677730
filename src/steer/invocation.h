/* A command line sorted into options and operands, and matched against a rule's words. */
#pragma once

#include "base/cleanup.h"
#include "steer/programs.h"

enum match { MATCH_NO, MATCH_MAYBE, MATCH_YES };

enum { OPTION_NAME_SIZE = 48 };

struct invocation_option {
    char name[OPTION_NAME_SIZE];
    struct word value; /* its text is NULL if there is none */
    bool is_global;
};

struct invocation_operand {
    struct word word;
    bool may_be_value; /* it follows an option of which riegel does not know whether it takes one */
    bool follows_unknown; /* any number of words may come before it */
};

/* Borrows the words. */
struct invocation {
    const char *program;
    const struct syntax *syntax, *subsyntax;
    struct invocation_option *options;
    size_t option_count;
    struct invocation_operand *operands;
    size_t operand_count;
    size_t unknown_count; /* operands that might turn out to be options */
    bool splits;          /* one of those might be several words */
};

#define cleanup_invocation cleanup(invocation_free)

/* `subcommand` goes before the arguments, and may be NULL. */
void invocation_parse(struct invocation *invocation, const char *program, const char *subcommand,
                      struct words args);
void invocation_free(struct invocation *invocation);

/* `wanted` is what follows the program in a deny or ask rule, separated by spaces. */
enum match invocation_matches(const struct invocation *invocation, const char *wanted);
