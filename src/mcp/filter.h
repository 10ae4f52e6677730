/* Filters the JSON-RPC messages between an MCP client and a server. No I/O.
 *
 * The filter holds no rules. It boils a message down to queries about tools, a judge outside the
 * cell answers them (mcp/judge.h), and the filter then writes what may pass:
 *
 *     message = mcp_parse(...);
 *     while (mcp_next_query(message, server, &query))
 *         mcp_take_answer(message, the judge's answer to that query, err);
 *     mcp_finish(message, &forward, &reply);
 *
 * Most messages need no query. Nothing is kept from one message to the next. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
    MCP_MAX_MESSAGE = 64 << 20,
    MCP_MAX_QUERY = 30000, /* bytes of a query or an answer: each fits a channel's message */
    MCP_MAX_NAME = 256,    /* of a server or a tool, with its NUL */
    MCP_MAX_TOOLS = 4096,  /* called or listed in one message */
};

enum mcp_sender { MCP_FROM_CLIENT, MCP_FROM_SERVER };

struct mcp_message;

/* Takes one message or batch: a line of stdio, a request's or reply's body, or the data of one
 * server-sent event. Copies what it needs. Returns NULL, and then nothing may be passed on, for
 * what is not a JSON object or array, and for what another parser might read differently: repeated
 * keys, or a key such as "method" in another letter case. */
must_check struct mcp_message *mcp_parse(enum mcp_sender sender, const void *data, size_t length,
                                         struct error *err);
void mcp_free(struct mcp_message *message);

/* Replaces the content of `query`, whose limit is at least MCP_MAX_QUERY. `server` is the SERVER
 * of the rules. Returns false once every tool has its answer. */
bool mcp_next_query(struct mcp_message *message, const char *server, struct buf *query);
must_check int mcp_take_answer(struct mcp_message *message, struct cursor answer,
                               struct error *err);

/* Returns false if the original bytes pass as they are. Otherwise appends what passes instead to
 * `forward` (nothing, if every call was refused), and what goes straight back to the client to
 * `reply` (nothing for a server's message). Each is JSON on one line, without a line feed. A tool
 * without an answer is refused. */
bool mcp_finish(struct mcp_message *message, struct buf *forward, struct buf *reply);

/* Appends the JSON-RPC error that answers a message which mcp_parse refused. */
void mcp_put_parse_error(const struct error *err, struct buf *reply);
