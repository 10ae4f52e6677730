/* The steps that a request, or a WebSocket message, takes on its way out. */
#include "gateway/inspect/inspection.h"

#include "gateway/inspector.h"
#include "policy/glob.h"

#include <event2/event.h>

/* How long the last word of a live upload may wait for the bytes that follow it. */
static const struct timeval flush_delay = { .tv_usec = 100 * 1000 };

static bool must_load_secrets(void)
{
    return inspector.policy->network.secrets != SECRETS_ALLOW && inspector.load != ERRAND_DONE;
}

static bool is_closed_host(const char *host)
{
    for (size_t i = 0; i < inspector.closed_count; i++)
        if (host_matches(inspector.closed[i].host, host))
            return true;
    return false;
}

static void note_what_applies(struct inspection *in)
{
    exchange_describe(in->x, &in->facts);
    struct net_verdict verdict = policy_check_request(inspector.policy, &in->facts);
    in->is_model = channel_is_model(in->x, &verdict);
    in->is_key_host = keys_cover_host(in->x->host);
    in->mcp = tools_sign(in->x);
}

static enum progress await_supervisor(struct inspection *in)
{
    if (!inspector.ready ||
        (must_load_secrets() && !inspector_errand_done(&inspector.load, INSPECT_NEED_SECRETS)))
        return WAIT;
    note_what_applies(in);
    return GO_ON;
}

static enum progress check_closed(struct inspection *in)
{
    for (size_t i = 0; i < inspector.closed_count; i++) {
        const struct place *place = &inspector.closed[i];
        if (host_matches(place->host, in->x->host) &&
            (!*place->path ||
             glob_match_path(place->path, in->loose_path, GLOB_FOLD | GLOB_PREFIX)))
            return refuse(in, "credentials.login", "log in outside the cell",
                          "this address hands out tokens, and riegel keeps those outside the cell");
    }
    return GO_ON;
}

static void on_allowed(struct exchange *x)
{
    struct inspection *in = x->inspection;
    in->allowed = true;
    lane_run(&in->lanes[TO_ORIGIN]);
}

static enum progress judge(struct inspection *in)
{
    if (!in->judged) {
        in->x->flows[TO_ORIGIN].hooks.head = on_allowed;
        exchange_judge(in->x, &in->facts);
    }
    in->judged = true;
    return in->allowed ? GO_ON : WAIT;
}

static enum progress refuse_over_limit(struct inspection *in, enum inspect_limit limit)
{
    return refuse(in, inspect_limit_rule(limit), "only a new run, or a higher limit, allows more",
                  limit == LIMIT_UPLOAD ? "this would pass the bytes that the run may send"
                                        : "the run has made all the model requests that it may");
}

static uint64_t known_length(const struct inspection *in)
{
    return in->x->request.length > 0 ? (uint64_t)in->x->request.length : 0;
}

static enum progress check_length(struct inspection *in)
{
    if (in->x->request.upgrade && in->x->request.length != 0)
        return refuse_as(in, 400, "gateway.framing", NULL, "an upgrade cannot have a body");
    return inspector_has_room(LIMIT_UPLOAD, known_length(in)) ? GO_ON
                                                              : refuse_over_limit(in, LIMIT_UPLOAD);
}

static bool is_compressed(enum codec codec)
{
    return codec != CODEC_NONE && codec != CODEC_UNKNOWN;
}

/* The rule for whose sake the body must be read whole, or NULL. */
static const char *needs_whole_body(const struct inspection *in)
{
    const struct request_head *head = &in->x->request;
    for (size_t i = 0; i < in->use_count; i++)
        if (in->uses[i].claim && sigv4_needs_body(head))
            return in->uses[i].key->rule;
    if (channel_needs_body(in))
        return "model";
    if (in->mcp != MCP_NO)
        return "tools";
    return tripwire_is_armed() && is_compressed(content_codec(&head->headers)) ? "network.secrets"
                                                                               : NULL;
}

/* A small body is worth holding: it can be refused before any of it leaves, and be sent again. */
static bool is_worth_holding(const struct inspection *in)
{
    int64_t length = in->x->request.length;
    return length == 0 ||
           (length > 0 && length <= SMALL_BODY_BYTES && inspector.held_bytes < SMALL_HELD_BYTES &&
            (tripwire_is_armed() || keys_may_change(in)));
}

static enum progress collect(struct inspection *in)
{
    const char *rule = needs_whole_body(in);
    if (in->x->request.upgrade)
        return GO_ON;
    in->whole |= rule || in->lanes[TO_ORIGIN].ended || is_worth_holding(in);
    return in->whole ? lane_collect(in, BODY_MAX_BYTES, rule ? rule : "gateway.memory") : GO_ON;
}

static enum progress decode(struct inspection *in)
{
    struct cursor body = buf_cursor(&in->lanes[TO_ORIGIN].input);
    if (!in->whole || body.left == 0 ||
        !(tripwire_is_armed() || channel_needs_body(in) || in->mcp != MCP_NO))
        return GO_ON;
    enum codec declared = content_codec(&in->x->request.headers);
    enum codec codec = declared == CODEC_NONE ? codec_sniff(body) : declared;
    if (!is_compressed(codec))
        return GO_ON;
    if (codec_decode(codec, body, &in->decoded)) {
        in->codec = codec;
        return GO_ON;
    }
    bool too_large = in->decoded.overflow;
    buf_free(&in->decoded);
    if (declared == CODEC_NONE)
        return GO_ON; /* a file that only looks compressed, or a part of one */
    const char *rule = needs_whole_body(in);
    if (too_large)
        return refuse_as(in, 413, rule, "send it in smaller parts, or uncompressed",
                         "the body is larger than %d MiB once decompressed", BODY_MAX_BYTES >> 20);
    return refuse_as(in, 400, rule, "send it uncompressed",
                     "the body is not compressed as its Content-Encoding says");
}

static enum progress check_text(struct inspection *in)
{
    return in->whole ? tripwire_check(in, request_text(in), 0) : GO_ON;
}

static enum progress encode(struct inspection *in)
{
    struct buf *body = &in->lanes[TO_ORIGIN].input;
    if (in->changed && in->codec != CODEC_NONE) {
        buf_reset(body);
        if (!codec_encode(in->codec, buf_cursor(&in->decoded), body)) {
            exchange_fail(in->x, 502, "the gateway could not compress the body again", NULL);
            return STOP;
        }
    }
    buf_free(&in->decoded);
    in->codec = CODEC_NONE;
    if (in->whole && in->x->flows[TO_ORIGIN].trailers.count == 0) {
        in->x->request.states_length |= in->x->request.length != 0;
        in->x->request.length = (int64_t)body->length;
    } else if (in->changed) {
        in->x->request.length = LENGTH_UNKNOWN;
    }
    return GO_ON;
}

static uint64_t size_of_fields(const struct headers *headers)
{
    uint64_t size = 0;
    for (size_t i = 0; i < headers->count; i++)
        size += strlen(headers->items[i].name) + strlen(headers->items[i].value);
    return size;
}

static enum progress spend(struct inspection *in, uint64_t bytes)
{
    if (!inspector_has_room(LIMIT_MODEL_REQUESTS, in->model_requests))
        return refuse_over_limit(in, LIMIT_MODEL_REQUESTS);
    if (!inspector_spend(LIMIT_UPLOAD, bytes))
        return refuse_over_limit(in, LIMIT_UPLOAD);
    inspector_spend(LIMIT_MODEL_REQUESTS, in->model_requests);
    in->model_requests = 0;
    return GO_ON;
}

/* A URL or a header carries data as well as a body does. */
static enum progress spend_on_head(struct inspection *in)
{
    const struct request_head *head = &in->x->request;
    return spend(in, strlen(head->method) + strlen(head->path) +
                         (head->query ? strlen(head->query) : 0) + size_of_fields(&head->headers) +
                         (in->whole ? in->lanes[TO_ORIGIN].input.length : 0));
}

static enum progress check_trailers(struct inspection *in)
{
    struct headers *trailers = &in->x->flows[TO_ORIGIN].trailers;
    enum progress progress = tripwire_check_fields(in, trailers);
    return progress == GO_ON ? spend(in, size_of_fields(trailers)) : progress;
}

static enum progress check_held_trailers(struct inspection *in)
{
    return in->whole ? check_trailers(in) : GO_ON;
}

void request_send_whole(struct inspection *in)
{
    keys_apply(in);
    exchange_send_head(in->x, TO_ORIGIN);
    lane_send(&in->lanes[TO_ORIGIN], buf_cursor(&in->lanes[TO_ORIGIN].input));
    exchange_send_end(in->x, TO_ORIGIN);
}

static enum progress send_message(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    if (spend(in, lane->input.length) == GO_ON)
        lane_send_message(lane, in->opcode, buf_cursor(&lane->input));
    buf_free(&lane->input);
    return STOP;
}

static enum progress check_message(struct inspection *in)
{
    return tripwire_check(in, &in->lanes[TO_ORIGIN].input, 0);
}

static void on_message(struct exchange *x, enum websocket_opcode opcode, struct evbuffer *payload)
{
    static step *const steps[] = { channel_filter, check_message, send_message, NULL };
    struct inspection *in = x->inspection;
    struct lane *lane = &in->lanes[TO_ORIGIN];
    in->opcode = opcode;
    lane->step = opcode < WEBSOCKET_CLOSE ? steps : steps + 1;
    lane_take(lane, payload);
    lane_run(lane);
}

static bool watches_bytes(void)
{
    return tripwire_is_armed() || inspector.policy->limits.upload_bytes;
}

static enum progress send_head(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    struct flow_hooks *hooks = &in->x->flows[TO_ORIGIN].hooks;
    if (in->x->request.upgrade && (watches_bytes() || in->is_model || in->is_key_host))
        hooks->message = on_message;
    reply_prepare(in);
    if (in->whole || in->x->request.upgrade) {
        request_send_whole(in);
        if (!keys_may_change(in))
            buf_free(&lane->input);
        return STOP;
    }
    keys_apply(in);
    exchange_send_head(in->x, TO_ORIGIN);
    if (watches_bytes() || lane->ended)
        return GO_ON;
    lane_send(lane, buf_cursor(&lane->input));
    buf_free(&lane->input);
    hooks->body = NULL;
    hooks->end = NULL;
    return STOP;
}

static void on_flush_due(evutil_socket_t fd, short what, void *context)
{
    struct lane *lane = context;
    (void)fd, (void)what;
    if (lane->step && lane->wants_input)
        lane_send_window(lane, true);
}

static void flush_soon(struct inspection *in)
{
    if (!in->flush_timer)
        in->flush_timer = evtimer_new(inspector.events, on_flush_due, &in->lanes[TO_ORIGIN]);
    if (!in->flush_timer || evtimer_add(in->flush_timer, &flush_delay) < 0)
        abort(); /* out of memory */
}

static enum progress stream(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    struct window *window = &lane->window;
    if (spend(in, lane->input.length) == STOP)
        return STOP;
    window_take(window, &lane->input);
    enum progress progress = tripwire_check(in, &window->bytes, window->scanned);
    if (progress != GO_ON)
        return progress;
    lane_send_window(lane, lane->ended || !tripwire_is_armed());
    if (lane->ended)
        return GO_ON;
    if (window->sent < window->bytes.length && in->x->request.length == LENGTH_UNKNOWN)
        flush_soon(in);
    return lane_wait_for_input(lane);
}

static enum progress send_end(struct inspection *in)
{
    exchange_send_end(in->x, TO_ORIGIN);
    return STOP;
}

static step *const request_steps[] = {
    /* The head, and the verdict. */
    await_supervisor, check_closed, tripwire_check_head, channel_check_path, actions_classify,
    judge, keys_find, check_length,
    /* A body that is read whole. */
    collect, decode, channel_filter, tools_filter_request, check_text, encode, check_held_trailers,
    /* Only now does anything leave. */
    keys_await, spend_on_head, send_head,
    /* A body that streams. */
    stream, check_trailers, send_end, NULL
};

static bool needs_inspection(const struct exchange *x)
{
    if (!inspector.ready || must_load_secrets() || inspector.key_count || watches_bytes() ||
        is_closed_host(x->host) || tools_sign(x) != MCP_NO)
        return true;
    struct net_request facts;
    exchange_describe(x, &facts);
    struct net_verdict verdict = policy_check_request(inspector.policy, &facts);
    return verdict.needs != NET_NEEDS_NOTHING || channel_is_model(x, &verdict);
}

bool inspect_request(struct exchange *x)
{
    if (!needs_inspection(x))
        return false;
    struct lane *lane = &inspection_new(x)->lanes[TO_ORIGIN];
    if (!x->request.upgrade)
        lane_listen(lane);
    lane_start(lane, request_steps);
    return true;
}
