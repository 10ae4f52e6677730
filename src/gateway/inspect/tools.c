/* Passes the messages of MCP servers on HTTP through the tool filter. The supervisor judges. */
#include "gateway/inspect/inspection.h"

#include "gateway/inspect/events.h"
#include "gateway/inspect/span.h"
#include "mcp/filter.h"

/* With `any_path`, another path on the same origin will do, for the older transport has two. */
static const char *configured_server(const struct exchange *x, bool any_path)
{
    const struct net_rule *found = NULL;
    for (size_t i = 0; i < inspector.mcp_server_count; i++) {
        const struct net_rule *rule = inspector.mcp_servers[i];
        char *hosts[] = { rule->host, NULL };
        struct policy_credential place = { .hosts = { hosts, 1 }, .paths = rule->paths };
        if (rule->port && rule->port != x->port)
            continue;
        if (policy_credential_covers(&place, x->host, x->request.path) ||
            (any_path && !found && host_matches(rule->host, x->host)))
            found = rule;
    }
    return found ? json_string_value(json_object_get(found->internal, "mcp")) : NULL;
}

bool tools_is_configured(const struct exchange *x)
{
    return configured_server(x, false) != NULL;
}

enum mcp_sign tools_sign(const struct exchange *x)
{
    const struct request_head *head = &x->request;
    const char *accept = headers_get(&head->headers, "accept");
    bool takes_events = accept && strcasestr(accept, "text/event-stream");
    bool is_post = streq(head->method, "POST");
    if (head->upgrade || !(is_post || (takes_events && streq(head->method, "GET"))))
        return MCP_NO;
    if (headers_get(&head->headers, "mcp-session-id") ||
        headers_get(&head->headers, "mcp-protocol-version"))
        return is_post && !has_content_type(&head->headers, "application/json") ? MCP_PERHAPS
                                                                                : MCP_YES;
    if (tools_is_configured(x))
        return MCP_PERHAPS;
    if (!is_post)
        return inspector.has_tool_rules || ends_with(head->path, "/sse") ? MCP_PERHAPS : MCP_NO;
    bool is_small = head->length > 0 && head->length <= SMALL_BODY_BYTES;
    return has_content_type(&head->headers, "application/json") &&
                   (takes_events || (inspector.has_tool_rules && is_small))
               ? MCP_PERHAPS
               : MCP_NO;
}

/* A lenient server does without the version. */
static bool is_rpc_object(struct cursor object)
{
    if (span_type(object) != '{')
        return false;
    for (struct span_item item; span_next(&object, &item);) {
        struct span_word key = span_word(item.key);
        if (streq(key.text, "jsonrpc") ||
            (streq(key.text, "method") && starts_with(span_word(item.value).text, "tools/")))
            return true;
    }
    return false;
}

static bool is_json_rpc(struct cursor text)
{
    struct cursor value;
    if (!span_parse(text, &value))
        return false;
    if (span_type(value) != '[')
        return is_rpc_object(value);
    for (struct span_item item; span_next(&value, &item);)
        if (is_rpc_object(item.value))
            return true;
    return false;
}

/* Asks the supervisor about each tool that the lane's message names. */
static enum progress ask(struct lane *lane)
{
    static uint64_t last_query;
    const struct exchange *x = lane->inspection->x;
    const char *server = configured_server(x, true);
    cleanup_buf struct buf query = BUF_INIT(MCP_MAX_QUERY);
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    if (lane->query)
        return WAIT;
    if (!mcp_next_query(lane->message, server ? server : x->host, &query))
        return GO_ON;
    buf_put_u64(&message, lane->query = ++last_query);
    buf_put(&message, query.data, query.length);
    outbox_send(&inspector.outbox, INSPECT_TOOL_QUERY, &message);
    return WAIT;
}

void tools_take_answer(uint64_t query, struct cursor answer)
{
    struct lane *lane = lane_with_query(query);
    struct error err = { 0 };
    if (!lane)
        return; /* the client has gone */
    if (mcp_take_answer(lane->message, answer, &err) < 0)
        exchange_fail(lane->inspection->x, 502, err.message, NULL);
    else
        lane->query = 0;
}

static bool finish(struct lane *lane, struct buf *forward, struct buf *reply)
{
    bool changed = mcp_finish(lane->message, forward, reply);
    mcp_free(take_ptr(&lane->message));
    return changed;
}

/* The older transport expects its answer on another connection, so only a status reaches it. */
static enum progress answer_call(struct inspection *in, const struct buf *reply)
{
    cleanup_headers struct headers headers = { 0 };
    const char *query = in->x->request.query;
    int status = query && strcasestr(query, "session") ? 403 : reply->length ? 200 : 202;
    headers_add(&headers, "Content-Type", "application/json");
    headers_add(&headers, "Riegel-Denied", "tools");
    exchange_answer(in->x, status, &headers, buf_cursor(reply));
    return STOP;
}

/* A client's login to its server may bear the protocol's headers too, but is no JSON-RPC. */
static bool is_request(const struct inspection *in, struct cursor text)
{
    struct cursor value;
    return span_parse(text, &value) ? is_json_rpc(text) : in->mcp == MCP_YES;
}

enum progress tools_filter_request(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    struct cursor text = buf_cursor(request_text(in));
    struct error err = { 0 };
    if (in->mcp == MCP_NO || !streq(in->x->request.method, "POST"))
        return GO_ON;
    if (!lane->message && !is_request(in, text)) {
        in->mcp = MCP_NO;
        return GO_ON;
    }
    in->mcp = MCP_YES;
    if (!lane->message && !(lane->message = mcp_parse(MCP_FROM_CLIENT, text.at, text.left, &err)))
        return refuse_as(in, 400, "tools", NULL, "%s", err.message);
    if (ask(lane) == WAIT)
        return WAIT;
    cleanup_buf struct buf forward = BUF_INIT(MCP_MAX_MESSAGE);
    cleanup_buf struct buf reply = BUF_INIT(MCP_MAX_MESSAGE);
    if (!finish(lane, &forward, &reply))
        return GO_ON;
    if (forward.length == 0)
        return answer_call(in, &reply);
    return refuse(in, "tools", "send the calls one by one", "a call in this batch is refused");
}

/* Whether a client could take this text from the server for a message. */
static bool is_message(const struct inspection *in, struct cursor text)
{
    if (in->mcp == MCP_PERHAPS)
        return is_json_rpc(text);
    uint8_t byte;
    while (cursor_get_u8(&text, &byte))
        if (byte > ' ' && byte < 0x80)
            return byte == '{' || byte == '[';
    return false;
}

/* `unit` is one event, or the whole body. */
static enum progress filter_unit(struct inspection *in, struct cursor unit)
{
    struct lane *lane = &in->lanes[TO_CLIENT];
    struct buf *out = &lane->window.bytes;
    if (!lane->message) {
        cleanup_buf struct buf data = BUF_INIT(MCP_MAX_MESSAGE);
        struct error err = { 0 };
        if (in->reply_is_events)
            events_get_data(unit, &data);
        struct cursor text = in->reply_is_events ? buf_cursor(&data) : unit;
        if (is_message(in, text) &&
            !(lane->message = mcp_parse(MCP_FROM_SERVER, text.at, text.left, &err)))
            return refuse_as(in, 502, "tools", NULL, "the server's reply: %s", err.message);
    }
    if (lane->message && ask(lane) == WAIT)
        return WAIT;
    cleanup_buf struct buf forward = BUF_INIT(MCP_MAX_MESSAGE);
    cleanup_buf struct buf reply = BUF_INIT(MCP_MAX_MESSAGE);
    if (!lane->message || !finish(lane, &forward, &reply))
        buf_put(out, unit.at, unit.left);
    else if (in->reply_is_events)
        events_put_with_data(unit, buf_cursor(&forward), out);
    else
        buf_put(out, forward.data, forward.length);
    return GO_ON;
}

static size_t unit_length(struct inspection *in, struct cursor rest)
{
    if (in->reply_is_events)
        return events_first_length(rest, &in->event_scanned);
    return in->lanes[TO_CLIENT].ended ? rest.left : 0;
}

/* An event that the stream breaks off is left out, as a client would leave it out. */
enum progress tools_filter_reply(struct inspection *in)
{
    struct cursor rest = buf_cursor(&in->plain);
    enum progress progress = GO_ON;
    size_t done = 0;
    for (struct cursor unit;
         progress == GO_ON && cursor_get_part(&rest, unit_length(in, rest), &unit) && unit.left;)
        if ((progress = filter_unit(in, unit)) == GO_ON)
            done += unit.left;
    if (done == in->plain.length)
        buf_free(&in->plain);
    else if (done)
        buf_drop(&in->plain, done);
    return progress;
}
