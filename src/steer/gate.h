/* The command gate: a service in the cell's first process that judges every exec.
 *
 * It steers and does not contain: the kernel reads the arguments again after the verdict, and any
 * program can do the job of another. */
#pragma once

#include "trap/service.h"

/* Attachments: files with the packed rules and the tally, and the channel to the supervisor.
 * A guest shares no memory with that, so there the gate has no tally and reports every command. */
#define GATE_RULES "gate-rules"
#define GATE_TALLY "gate-tally"
#define GATE_CHANNEL "gate-channel"

enum gate_to_supervisor {
    GATE_RECORD = 1, /* a packed record_event */
    GATE_ASK,        /* u64 id, then the strings subject, detail and rule */
};

enum gate_from_supervisor {
    GATE_AGENT = 1, /* string: the agent's name, or ""; always first, and sent before the plan */
    GATE_ANSWER,    /* u64 id, string: why not, or "" for a yes */
};

/* So few that their answers always fit into the channel. */
enum { GATE_MAX_ASKS = 64, GATE_MAX_TEXT = 4096, GATE_MAX_WHY = 256 };

must_check int gate_start(const struct service_start *start, struct error *err);
