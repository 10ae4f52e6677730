/* Judges one command line by the rules. No I/O: the gate, the hook and `explain` all use this. */
#pragma once

#include "steer/invocation.h"
#include "steer/rules.h"

enum {
    COMMAND_NAMES = 3,
    COMMAND_BRIEF = 200, /* bytes of a command in a denial or a record */
};

struct command_line {
    /* Base names: the one it was called by, then any other that the program has, or NULL. */
    const char *names[COMMAND_NAMES];
    struct words args;
    bool installed; /* the program is no file of the cell's own making */
    bool exempt;    /* from `otherwise` */
    /* Returns the absolute path that an operand names, or NULL if it names none or cannot be told;
     * in that last case it sets *unsure, which it may also do with a guess. */
    char *(*locate)(const void *context, const char *path, bool *unsure);
    const void *context;
};

struct command_verdict {
    enum policy_decision decision;
    const struct command_rule *rule; /* never NULL */
    /* A stricter rule that may match once the unknown words are known, or NULL. */
    const struct command_rule *doubt;
};

extern const struct command_rule rule_delete, rule_read_only, rule_exempt, rule_git_step;

struct command_verdict command_judge(const struct command_rules *rules,
                                     const struct command_line *line);

/* Whether the rule is an entry of one of the policy's lists. */
static inline bool rule_is_listed(const struct command_rule *rule)
{
    return rule->program[0] != '\0';
}

/* The words of a rule that would cover the command, such as "git commit" or "make". */
returns_memory char *command_subject(const struct command_line *line);
/* The command as shell words, cut in the middle to about `limit` bytes. For the record,
 * `without_queries` leaves out what follows "?" in a URL, and a URL's password. */
returns_memory char *command_describe(const struct command_line *line, size_t limit,
                                      bool without_queries);
/* One line for whoever ran a command that was denied by this rule. `why` may be NULL. */
returns_memory char *command_refusal(const char *command, const struct command_rule *rule,
                                     const char *why);
