/* Runs the steps of an inspection, and moves bytes to and from them. */
#include "gateway/inspect/inspection.h"

#include "base/path.h"
#include "mcp/filter.h"

#include <event2/event.h>
#include <strings.h>

/* Steps check the real limits. This one leaves room for the read that passes them. */
enum { BUFFER_MAX_BYTES = 2 * BODY_MAX_BYTES };

/* Streams of binary frames, which end anywhere and wait for an answer. */
static const char *const framed_types[] = {
    "application/grpc",
    "application/connect",
    "application/vnd.amazon.eventstream",
};

static LIST_HEAD(lane_list, lane) waiting_lanes;

static void stop_waiting(struct lane *lane)
{
    if (lane->waiting)
        LIST_REMOVE(lane, link);
    lane->waiting = false;
}

static void release(struct exchange *x)
{
    struct inspection *in = x->inspection;
    for (size_t i = 0; i < ARRAY_SIZE(in->lanes); i++) {
        stop_waiting(&in->lanes[i]);
        buf_free(&in->lanes[i].input);
        buf_free(&in->lanes[i].window.bytes);
        if (in->lanes[i].message)
            mcp_free(in->lanes[i].message);
    }
    for (size_t i = 0; i < in->use_count; i++)
        free(in->uses[i].claim);
    if (in->flush_timer)
        event_free(in->flush_timer);
    inspector.held_bytes -= in->held_bytes;
    decoder_free(in->decoder);
    push_free(&in->push);
    strv_free(&in->mutations);
    buf_free(&in->decoded);
    buf_free(&in->plain);
    free(in->loose_path);
    free(in);
}

static char *loosen_path(const char *path)
{
    cleanup_free char *text = url_decode(path);
    char *out = text;
    for (const char *at = text; *at; at++) {
        if (*at == ';') /* servlet containers drop a name's parameters */
            at += strcspn(at, "/") - 1;
        else
            *out++ = (char)(*at == '\\' ? '/' : *at >= 'A' && *at <= 'Z' ? *at + 'a' - 'A' : *at);
    }
    *out = '\0';
    return path_clean("/", text);
}

struct inspection *inspection_new(struct exchange *x)
{
    struct inspection *in = xcalloc(1, sizeof *in);
    in->x = x;
    in->loose_path = loosen_path(x->request.path);
    in->decoded = BUF_INIT(BODY_MAX_BYTES);
    in->plain = BUF_INIT(BODY_MAX_BYTES);
    for (enum direction to = TO_ORIGIN; to <= TO_CLIENT; to++)
        in->lanes[to] = (struct lane){ .inspection = in,
                                       .to = to,
                                       .input = BUF_INIT(BUFFER_MAX_BYTES),
                                       .window.bytes = BUF_INIT(BUFFER_MAX_BYTES) };
    x->inspection = in;
    x->release = release;
    return in;
}

/* Returns false if this exchange is the one that asks for too much. */
static bool count_held(struct inspection *in)
{
    size_t before = in->held_bytes;
    size_t body = in->lanes[TO_ORIGIN].input.length;
    /* A small body counts from when it is announced, so that not too many are chosen to be held. */
    if (in->whole && !in->lanes[TO_ORIGIN].ended && in->x->request.length <= SMALL_BODY_BYTES &&
        in->x->request.length > (int64_t)body)
        body = (size_t)in->x->request.length;
    in->held_bytes =
        body + in->lanes[TO_CLIENT].input.length + in->decoded.length + in->plain.length;
    inspector.held_bytes += in->held_bytes - before;
    return in->held_bytes <= before || inspector.held_bytes <= HELD_MAX_BYTES;
}

void lane_run(struct lane *lane)
{
    struct inspection *in = lane->inspection;
    enum progress progress = GO_ON;
    stop_waiting(lane);
    lane->wants_input = false;
    while (lane->step && *lane->step && (progress = (*lane->step)(in)) == GO_ON)
        lane->step++;
    if (!count_held(in) && progress == WAIT)
        progress =
            refuse_as(in, 503, "gateway.memory", "send fewer large requests at once",
                      "the bodies that the gateway holds would pass %d MiB", HELD_MAX_BYTES >> 20);
    stop_waiting(lane); /* a step may have led to another run */
    if (progress == WAIT) {
        LIST_INSERT_HEAD(&waiting_lanes, lane, link);
        lane->waiting = true;
    } else {
        lane->step = NULL;
    }
    exchange_pause(in->x, lane->to, progress == WAIT && !lane->wants_input);
}

void lane_start(struct lane *lane, step *const *steps)
{
    lane->step = steps;
    lane_run(lane);
}

/* A lane that goes on waiting moves to the front, so none runs twice. */
void lanes_wake(void)
{
    for (struct lane *lane = LIST_FIRST(&waiting_lanes), *next; lane; lane = next) {
        next = LIST_NEXT(lane, link);
        if (!lane->wants_input)
            lane_run(lane);
    }
}

struct lane *lane_with_query(uint64_t query)
{
    struct lane *lane = LIST_FIRST(&waiting_lanes);
    while (lane && !(lane->message && lane->query == query))
        lane = LIST_NEXT(lane, link);
    return lane;
}

void lane_take(struct lane *lane, struct evbuffer *data)
{
    size_t length = evbuffer_get_length(data);
    uint8_t *space = buf_extend(&lane->input, length);
    if (!space || (size_t)evbuffer_remove(data, space, length) != length) {
        exchange_abort(lane->inspection->x);
        stop_waiting(lane);
        lane->step = NULL;
    }
}

static void on_input(struct exchange *x, enum direction to, struct evbuffer *data)
{
    struct lane *lane = &((struct inspection *)x->inspection)->lanes[to];
    if (data)
        lane_take(lane, data);
    lane->ended = !data;
    lane_run(lane);
}

static void on_request_body(struct exchange *x, struct evbuffer *data)
{
    on_input(x, TO_ORIGIN, data);
}

static void on_request_end(struct exchange *x)
{
    on_input(x, TO_ORIGIN, NULL);
}

static void on_reply_body(struct exchange *x, struct evbuffer *data)
{
    on_input(x, TO_CLIENT, data);
}

static void on_reply_end(struct exchange *x)
{
    on_input(x, TO_CLIENT, NULL);
}

void lane_listen(struct lane *lane)
{
    struct flow_hooks *hooks = &lane->inspection->x->flows[lane->to].hooks;
    hooks->body = lane->to == TO_ORIGIN ? on_request_body : on_reply_body;
    hooks->end = lane->to == TO_ORIGIN ? on_request_end : on_reply_end;
}

enum progress lane_wait_for_input(struct lane *lane)
{
    lane->wants_input = true;
    return WAIT;
}

enum progress lane_collect(struct inspection *in, size_t limit, const char *rule)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    if (in->x->request.length > (int64_t)limit || lane->input.length > limit)
        return refuse_as(in, 413, rule, "send it in smaller parts",
                         "the body has to be read whole, and is larger than %zu MiB", limit >> 20);
    return lane->ended ? GO_ON : lane_wait_for_input(lane);
}

static struct evbuffer *buffer_of(struct cursor data)
{
    struct evbuffer *buffer = evbuffer_new();
    if (!buffer || (data.left && evbuffer_add(buffer, data.at, data.left) < 0))
        abort(); /* out of memory */
    return buffer;
}

void lane_send(struct lane *lane, struct cursor data)
{
    if (data.left == 0)
        return;
    struct evbuffer *buffer = buffer_of(data);
    exchange_send_body(lane->inspection->x, lane->to, buffer);
    evbuffer_free(buffer);
}

void lane_send_message(struct lane *lane, enum websocket_opcode opcode, struct cursor payload)
{
    struct evbuffer *buffer = buffer_of(payload);
    exchange_send_message(lane->inspection->x, lane->to, opcode, buffer);
    evbuffer_free(buffer);
}

void window_take(struct window *window, struct buf *from)
{
    buf_put(&window->bytes, from->data, from->length);
    buf_free(from);
}

/* How much to keep back must not depend on whether it resembles a secret: the cell sees what
 * arrives, and could guess a secret one letter at a time. So a body of known length lags by the
 * longest match, and a live stream by its last word. */
static size_t kept_back(const struct lane *lane)
{
    const struct exchange *x = lane->inspection->x;
    const struct buf *bytes = &lane->window.bytes;
    bool is_request = lane->to == TO_ORIGIN;
    size_t most = bytes->length - lane->window.sent;
    if (most > inspector.matcher.reach)
        most = inspector.matcher.reach;
    if ((is_request ? x->request.length : x->response.length) != LENGTH_UNKNOWN)
        return most;
    for (size_t i = 0; i < ARRAY_SIZE(framed_types); i++)
        if (has_content_type(is_request ? &x->request.headers : &x->response.headers,
                             framed_types[i]))
            return 0;
    size_t count = 0;
    while (count < most && bytes->data[bytes->length - 1 - count] > ' ')
        count++;
    return count;
}

void lane_send_window(struct lane *lane, bool all)
{
    struct window *window = &lane->window;
    size_t end = window->bytes.length - (all ? 0 : kept_back(lane));
    if (end > window->sent)
        lane_send(lane, cursor_of(window->bytes.data + window->sent, end - window->sent));
    size_t reach = inspector.matcher.reach;
    size_t old = window->bytes.length > reach ? window->bytes.length - reach : 0;
    if (old) { /* into a buffer of its own size, since a thousand streams may be idle */
        cleanup_buf struct buf all_bytes = window->bytes;
        window->bytes = BUF_INIT(all_bytes.max);
        buf_put(&window->bytes, all_bytes.data + old, all_bytes.length - old);
    }
    window->sent = end - old;
    window->scanned = window->bytes.length;
}

printf_like(5, 0) static void refuse_with(struct inspection *in, int status, const char *rule,
                                          const char *hint, const char *format, va_list args)
{
    cleanup_free char *why = xvasprintf(format, args);
    exchange_refuse(in->x,
                    &(struct refusal){ .status = status, .rule = rule, .why = why, .hint = hint });
}

enum progress refuse(struct inspection *in, const char *rule, const char *hint, const char *format,
                     ...)
{
    va_list args;
    va_start(args, format);
    refuse_with(in, 0, rule, hint, format, args);
    va_end(args);
    return STOP;
}

enum progress refuse_as(struct inspection *in, int status, const char *rule, const char *hint,
                        const char *format, ...)
{
    va_list args;
    va_start(args, format);
    refuse_with(in, status, rule, hint, format, args);
    va_end(args);
    return STOP;
}

bool has_content_type(const struct headers *headers, const char *type)
{
    const char *value = headers_get(headers, "content-type");
    return value && strncasecmp(value, type, strlen(type)) == 0;
}

enum codec content_codec(const struct headers *headers)
{
    if (headers_count(headers, "content-encoding") > 1)
        return CODEC_UNKNOWN;
    return codec_named(headers_get(headers, "content-encoding"));
}
