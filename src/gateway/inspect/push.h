/* The start of a git push over HTTP, and the reply that rejects one. No I/O.
 * The format is that of gitprotocol-pack(5). */
#pragma once

#include "base/buf.h"

enum { PUSH_MAX_COMMAND_BYTES = 4 << 20, PUSH_MAX_REF = 1024 };

struct push_command {
    char *ref;
    bool deletes;
    char *refusal; /* for the caller to fill in; freed with the push */
};

/* Zeroed, nothing has been read. */
struct push {
    struct push_command *commands;
    size_t count;
    size_t consumed;
    bool reports, side_band, has_options; /* what the client asked for */
    const char *problem;                  /* for PUSH_MALFORMED */
};

enum push_state { PUSH_INCOMPLETE, PUSH_COMPLETE, PUSH_MALFORMED };

void push_free(struct push *push);

/* Takes the body from its start, and goes on where the last call stopped. A complete push may have
 * no commands: git probes the server with one before a large upload. */
enum push_state push_parse(struct push *push, struct cursor body);

/* Appends the reply that rejects every ref. `note` is shown to the user as the remote's words. */
void push_reject(const struct push *push, const char *note, struct buf *out);
