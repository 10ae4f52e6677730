/* Judges shell text before it runs: every command that can be found in it. No I/O. */
#pragma once

#include "steer/verdict.h"

struct review_item {
    char *target; /* the command, escaped and cut */
    enum policy_decision decision;
    const struct command_rule *rule;
    const char *doubt; /* why the outcome at exec may be stricter, or NULL */
};

struct review {
    struct review_item *items;
    size_t count;
    const char *doubt;   /* why the text may run commands that are not listed, or NULL */
    struct buf evidence; /* the first denied command, for evidence_confirm */
};

#define cleanup_review cleanup(review_free)

/* `cwd` is absolute, or NULL if it is not known. Borrows the rules. */
void review_text(struct review *review, const struct command_rules *rules, const char *cwd,
                 const char *text);
void review_free(struct review *review);

/* The first of the strictest items, where doubt is stricter than allow and milder than ask. NULL
 * if there is none. */
const struct review_item *review_worst(const struct review *review);
