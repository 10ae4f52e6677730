/* Puts a question to whoever may answer it: a remembered answer, the approver, or the user. */
#pragma once

#include "run/run.h"
#include "steer/ask/question.h"

/* All text may come from the cell, and is copied. */
struct ask_question {
    enum ask_kind kind;
    /* What an answer is about: "host[:port]", a port, a command rule's words, a path, or
     * "SERVER/TOOL". Questions of one kind and subject are merged, and share remembered answers. */
    const char *subject;
    const char *detail;   /* what was tried, such as "POST /v1/items"; may be NULL */
    const char *rule;     /* the rule that asks */
    bool offer_read_only; /* "read-only" is a useful answer */
    bool is_read;         /* and would cover this attempt */
};

struct ask_answer {
    bool allowed;    /* this attempt may go ahead */
    bool lasting;    /* the answer holds for the rest of the run, so it may be cached */
    bool read_only;  /* it covers reading only */
    const char *why; /* for a denial, such as "nobody could be asked" */
};

typedef void ask_callback(void *context, const struct ask_answer *answer);

/* Calls back exactly once, perhaps before returning; with a denial if the run ends first. Records
 * the question and its answer as an "ask" event. The caller records the action itself. */
void run_ask(struct run *run, const struct ask_question *question, ask_callback *callback,
             void *context);
