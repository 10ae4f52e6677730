/* JSON-RPC messages through the MCP filter, with every tool refused: none may be left. */
#include "mcp/query.h"

static void filter(enum mcp_sender sender, const uint8_t *data, size_t size)
{
    struct error err;
    struct mcp_message *message = mcp_parse(sender, data, size, &err);
    cleanup_buf struct buf forward = BUF_INIT(MCP_MAX_MESSAGE);
    cleanup_buf struct buf reply = BUF_INIT(MCP_MAX_MESSAGE);
    if (!message) {
        mcp_put_parse_error(&err, &reply);
        return;
    }
    cleanup_buf struct buf query = BUF_INIT(MCP_MAX_QUERY);
    bool has_tools = mcp_next_query(message, "server", &query);
    bool changed = mcp_finish(message, &forward, &reply);
    mcp_free(message);
    if (query.overflow || (has_tools && !changed))
        abort();
    if (forward.length == 0)
        return;
    message = mcp_parse(sender, forward.data, forward.length, &err);
    if (!message || mcp_next_query(message, "server", &query))
        abort();
    mcp_free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    filter(MCP_FROM_CLIENT, data, size);
    filter(MCP_FROM_SERVER, data, size);
    return 0;
}
