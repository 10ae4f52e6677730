/* Cuts a WebSocket's bytes into whole messages, and frames messages again (RFC 6455). */
#pragma once

#include "gateway/exchange.h"

enum { WEBSOCKET_MAX_MESSAGE = 32 << 20 };

struct websocket_reader *websocket_reader_new(bool from_client);
void websocket_reader_free(struct websocket_reader *reader);

/* Takes bytes out of `in`. Returns 1 with one unmasked message or control frame in `payload`, which
 * must be empty; 0 when `in` is used up; -1 for a frame that is malformed, compressed or too long.
 */
int websocket_read(struct websocket_reader *reader, struct evbuffer *in,
                   enum websocket_opcode *opcode, struct evbuffer *payload);

/* Writes one frame, and empties `payload`. */
void websocket_put(struct evbuffer *out, bool from_client, enum websocket_opcode opcode,
                   struct evbuffer *payload);
