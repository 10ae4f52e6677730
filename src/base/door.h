/* The door: how `riegel` inside a cell talks to its supervisor, over the socket INSIDE_DOOR.
 * A connection carries one request and its reply. Nothing said here is trusted. */
#pragma once

#include "base/channel.h"

enum door_request {
    DOOR_WHY = 1, /* u64: only denials after this sequence number */
    DOOR_ASK,     /* see run/grants.h */
    DOOR_STEER,   /* see run/steer.h */
    DOOR_OPEN,    /* string: a link to open on the host. The reply is empty */
    DOOR_SIGN,    /* string "ssh" or "openpgp", then a commit or tag. The reply is its signature */
    DOOR_GATE, /* empty. The connection becomes the channel of a guest's gate: see steer/gate.h */
    DOOR_REQUESTS
};

/* The reply to DOOR_WHY is, for each of the latest denials, oldest first: u64 sequence number,
 * u64 count, then the strings kind, target, rule and hint. */
enum door_reply { DOOR_OK = 1, DOOR_ERROR };

/* Whether this process runs in a cell. */
bool door_exists(void);

/* Sends a request and waits for the reply. Returns the connection, or -1 with err set, also for
 * an error from the supervisor. The reply holds no descriptors. */
must_check int door_call(enum door_request request, const struct buf *body, struct message *reply,
                         struct error *err);
