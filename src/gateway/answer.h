/* How the gateway words a refusal. */
#pragma once

#include "gateway/exchange.h"
#include "record/event.h"

enum { ANSWER_MAX_BYTES = 64 * 1024 };

/* The fields and the plain body that say what was refused, why, and what to try. */
void answer_explain(const char *target, const struct refusal *refusal, struct headers *headers,
                    struct buf *body);

void answer_record(struct exchange *x, enum record_decision decision, const char *rule,
                   const char *detail, const char *hint);

/* Answers as the exchange's finished judgement says: it was denied. */
void answer_denial(struct exchange *x);
