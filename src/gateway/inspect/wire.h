/* What the supervisor and the gateway's inspection say to each other. */
#pragma once

#include "base/channel.h"

enum {
    SECRET_MIN_LENGTH = 8, /* anything shorter is ordinary text too often to look for */
    SECRET_MAX_LENGTH = 8192,
    INSPECT_MAX_KEYS = 256,
    INSPECT_MAX_POST = 1 << 20,
};

enum key_flag {
    KEY_AWS = 1,        /* its values are the key id, the secret key and the session token */
    KEY_REREADABLE = 2, /* its source may give another value after a 401 */
};

enum { KEY_VALUES = 3 };

enum secret_kind {
    SECRET_CREDENTIAL,
    SECRET_HIDDEN,   /* from a hidden file */
    SECRET_HARMLESS, /* that too, but a search has found it in a tracked file */
};

/* Keys and secrets are numbered from 0, in the order in which they are sent. A "place" is two
 * strings: a host pattern, and a path pattern or "". */
enum inspect_to_gateway {
    INSPECT_KEY = 1,     /* u8 flags; strings name, rule, placeholder, header; places to the end */
    INSPECT_VALUE,       /* u32 key, u64 expiry or 0, KEY_VALUES strings */
    INSPECT_NO_VALUE,    /* u32 key, strings why and hint */
    INSPECT_SECRET,      /* u8 kind, strings name, value and its placeholder or "" */
    INSPECT_MODEL_HOST,  /* string */
    INSPECT_CLOSED,      /* place */
    INSPECT_READY,       /* u8 each: there are more secrets to load; there are tool rules */
    INSPECT_SECRETS_END, /* answers INSPECT_NEED_SECRETS */
    INSPECT_SEARCHED,    /* answers INSPECT_NEED_SEARCH: u32 for each secret that is harmless */
    INSPECT_POST,        /* u64 id, strings URL and content type, blob */
    INSPECT_TOOL_ANSWER, /* u64 id, and the answer to the end */
};

enum inspect_to_supervisor {
    INSPECT_NEED_VALUE = 1, /* u32 key, u8: whether the value in use was rejected */
    INSPECT_NEED_SECRETS,   /* once */
    INSPECT_NEED_SEARCH,    /* once */
    INSPECT_POST_PART,      /* u64 id, and bytes of the reply's body to the end */
    INSPECT_POST_END,       /* u64 id, u16 status, string failure */
    INSPECT_LIMIT,          /* u8 inspect_limit */
    INSPECT_TOOL_QUERY,     /* u64 id, and the query to the end */
};

enum inspect_limit { LIMIT_MODEL_REQUESTS, LIMIT_UPLOAD, INSPECT_LIMITS };

static inline const char *inspect_limit_rule(enum inspect_limit limit)
{
    return limit == LIMIT_UPLOAD ? "limits.upload" : "limits.model_requests";
}

struct event_base;

/* Sends messages in order without ever blocking, so that neither side can stall the other.
 * Zeroed, it keeps what it is given until it is opened. */
struct outbox {
    struct outbox_letter *first, *last;
    struct event *writable;
};

/* Borrows fd, and makes it non-blocking. */
must_check int outbox_open(struct outbox *outbox, struct event_base *events, int fd,
                           struct error *err);
/* `body` may be NULL. What cannot be sent is dropped: the reading side notices a peer's death. */
void outbox_send(struct outbox *outbox, uint8_t type, const struct buf *body);
void outbox_close(struct outbox *outbox);
