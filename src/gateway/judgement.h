/* Turns a verdict into yes or no, by asking the user where the policy says so. */
#pragma once

#include "gateway/endpoint.h"
#include "gateway/supervisor.h"
#include "policy/net.h"

struct judgement {
    struct net_verdict verdict;
    bool decided, allowed;
    bool once;        /* allowed by an answer that covers this attempt only */
    char *why, *hint; /* of a denial; the hint may be NULL */

    /* For judgement.c. */
    struct call call;
    char *subject;
    void (*done)(void *context);
    void *context;
};

/* If the result is not `decided` on return, `done` is called when it is. `facts` with a NULL host
 * stands for a port on the host's loopback. */
must_check struct judgement *judgement_new(const struct net_request *facts,
                                           const struct net_verdict *verdict,
                                           void (*done)(void *context), void *context);
void judgement_free(struct judgement *judgement);

/* For a connection that was allowed `once` before it was made: lets the same answer stand for the
 * next question about it. */
void judgement_carry_over(const struct judgement *judgement);
