/* The steps that a reply takes on its way in. */
#include "gateway/inspect/inspection.h"

static enum progress fail(struct inspection *in, const char *why)
{
    exchange_fail(in->x, 502, why, NULL);
    return STOP;
}

static bool has_body(const struct exchange *x)
{
    int status = x->response.status;
    return x->response.length != 0 && status != 101 && status != 204 && status != 304 &&
           strcmp(x->request.method, "HEAD") != 0;
}

/* An object in S3 comes in the encoding that it was stored in, and its checksum covers that. */
static bool is_stored_object(const struct inspection *in)
{
    return in->use_count && in->uses[0].claim && in->x->response.status < 300 &&
           content_codec(&in->x->response.headers) != CODEC_NONE;
}

static enum progress pass_untouched(struct inspection *in)
{
    struct flow_hooks *hooks = &in->x->flows[TO_CLIENT].hooks;
    hooks->body = NULL;
    hooks->end = NULL;
    exchange_send_head(in->x, TO_CLIENT);
    return STOP;
}

static enum progress send_head(struct inspection *in)
{
    struct response_head *head = &in->x->response;
    if (in->whole) /* it will not be sent again */
        buf_free(&in->lanes[TO_ORIGIN].input);
    if (in->is_key_host)
        scrub_headers(&head->headers);
    in->reply_is_events = has_content_type(&head->headers, "text/event-stream");
    if (!has_body(in->x) || (in->mcp == MCP_PERHAPS && !in->reply_is_events))
        in->mcp = MCP_NO;
    if (head->status == 101 || (in->mcp == MCP_NO && (!in->is_key_host || is_stored_object(in))))
        return pass_untouched(in);

    enum codec codec = has_body(in->x) ? content_codec(&head->headers) : CODEC_NONE;
    if (codec == CODEC_UNKNOWN)
        return fail(in, "the server compressed its reply, unasked, in a way that the gateway "
                        "cannot look into");
    if (codec != CODEC_NONE) {
        in->decoder = decoder_new(codec);
        headers_remove(&head->headers, "content-encoding");
    }
    if (in->decoder || in->mcp != MCP_NO)
        head->length = LENGTH_UNKNOWN;
    lane_listen(&in->lanes[TO_CLIENT]);
    exchange_send_head(in->x, TO_CLIENT);
    return GO_ON;
}

static bool decode(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_CLIENT];
    if (!in->decoder && in->mcp == MCP_NO) {
        window_take(&lane->window, &lane->input);
        return true;
    }
    bool decoded = true;
    if (in->decoder)
        decoded = decoder_feed(in->decoder, buf_cursor(&lane->input), &in->plain) &&
                  (!lane->ended || decoder_is_complete(in->decoder));
    else
        buf_put(&in->plain, lane->input.data, lane->input.length);
    buf_free(&lane->input);
    return decoded && !in->plain.overflow;
}

static enum progress stream(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_CLIENT];
    struct window *window = &lane->window;
    if (!decode(in))
        return fail(in, "the reply is badly compressed, or too large to look into");
    enum progress progress = GO_ON;
    if (in->mcp == MCP_NO)
        window_take(window, &in->plain);
    else if ((progress = tools_filter_reply(in)) == STOP)
        return STOP;
    bool complete = lane->ended && progress == GO_ON;
    if (in->is_key_host)
        scrub(window->bytes.data, window->bytes.length, window->scanned);
    lane_send_window(lane, complete || !in->is_key_host);
    if (!complete)
        return progress == WAIT ? WAIT : lane_wait_for_input(lane);
    if (in->is_key_host)
        scrub_headers(&in->x->flows[TO_CLIENT].trailers);
    exchange_send_end(in->x, TO_CLIENT);
    return STOP;
}

static void on_head(struct exchange *x)
{
    static step *const steps[] = { keys_reread, send_head, stream, NULL };
    struct inspection *in = x->inspection;
    lane_start(&in->lanes[TO_CLIENT], steps);
}

static void on_message(struct exchange *x, enum websocket_opcode opcode, struct evbuffer *payload)
{
    struct inspection *in = x->inspection;
    size_t length = evbuffer_get_length(payload);
    if (in->is_key_host && length) {
        uint8_t *bytes = evbuffer_pullup(payload, -1);
        if (!bytes)
            abort(); /* out of memory */
        scrub(bytes, length, 0);
    }
    exchange_send_message(x, TO_CLIENT, opcode, payload);
}

void reply_prepare(struct inspection *in)
{
    struct exchange *x = in->x;
    if (x->flows[TO_ORIGIN].hooks.message)
        x->flows[TO_CLIENT].hooks.message = on_message;
    if (in->is_key_host || in->mcp != MCP_NO) {
        x->flows[TO_CLIENT].hooks.head = on_head;
        headers_set(&x->request.headers, "Accept-Encoding", "identity");
    }
}
