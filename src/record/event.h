/* One thing that riegel decided, on its way to a run's record. */
#pragma once

#include "base/buf.h"

enum record_kind {
    RECORD_RUN,
    RECORD_FILE,
    RECORD_NET,
    RECORD_COMMAND,
    RECORD_TOOL,
    RECORD_ASK,
    RECORD_KINDS
};

enum record_decision {
    RECORD_ALLOW,
    RECORD_DENY,
    RECORD_HOLD,
    RECORD_HIDE,
    RECORD_REDACT,
    RECORD_NOTE,  /* no decision: something happened */
    RECORD_LIMIT, /* a limit was hit; the closing summary repeats `detail` */
    RECORD_DECISIONS
};

enum {
    RECORD_TEXT_MAX = 4096, /* bytes in one text; what is longer is cut */
    RECORD_EVENT_MAX = 4 * (4 + RECORD_TEXT_MAX) + 32, /* bytes in a packed event */
};

/* Texts are borrowed, may be NULL, and may hold any bytes. They must hold no body, query string or
 * credential. Events that differ only in their numbers are repeats, and are counted. */
struct record_event {
    enum record_kind kind;
    enum record_decision decision;
    const char *target; /* a path, "host:port", "GET https://host/path", a command, "SERVER/TOOL" */
    const char *rule;
    const char *hint;   /* what to ask for, such as "riegel ask --net example.org" */
    const char *detail; /* such as the operation, or why it failed */
    uint64_t count;     /* how many times it happened; 0 means once */
    uint64_t bytes_sent, bytes_received;
};

/* An unpacked event, with room for its texts. Missing texts are "". */
struct record_event_copy {
    struct record_event event;
    char texts[4][RECORD_TEXT_MAX + 1];
};

void record_event_pack(const struct record_event *event, struct buf *out);
/* Fails on anything that record_event_pack would not write. */
must_check bool record_event_unpack(struct record_event_copy *copy, struct cursor *in);

const char *record_kind_name(enum record_kind kind);
const char *record_decision_name(enum record_decision decision);
