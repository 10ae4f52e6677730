/* Decides whether a connection from the cell is taken at all, and how it is served. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/judgement.h"

enum service { SERVE_HTTP, SERVE_TLS, SERVE_TCP, SERVE_FORWARD, SERVE_PROXY };

enum admission_stage {
    BEFORE_CONNECT, /* the caller waits in connect(), or for the answer to a CONNECT */
    AFTER_CONNECT,  /* HTTP is taken whatever the verdict, so that each request can be answered */
};

struct admission {
    struct endpoint to;
    enum service service;
    struct net_verdict verdict;
    bool admitted;
    struct refusal refusal; /* its rule is NULL if there is just nothing to connect to */
    struct later done;

    /* For admission.c. */
    enum admission_stage stage;
    struct call call;
    struct judgement *judgement;
};

/* With `to` and `done` set and the rest zeroed. Records a denial, and queues `done`. */
void admission_start(struct admission *admission, enum admission_stage stage);
/* Also cancels. */
void admission_free(struct admission *admission);
