/* Reads what an approver has printed. */
#pragma once

#include "policy/policy.h"

enum { RULING_MAX_BYTES = 16 * 1024, RULING_MAX_REASON = 500 };

struct ruling {
    enum policy_decision decision;
    char reason[RULING_MAX_REASON + 1];
};

/* Takes {"decision": WORD, "reason": TEXT}, or one line "WORD", "WORD TEXT" or "WORD: TEXT", where
 * WORD is allow, deny or ask. Fails on all else. */
must_check bool ruling_parse(struct ruling *ruling, struct cursor text);
