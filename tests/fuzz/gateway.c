/* A whole conversation through the gateway, from the preamble to the origin and back: HTTP/1.1,
 * HTTP/2, WebSocket and the proxy address. The input is a letter that says where the client
 * connects, then turns of the client and of the origin, parted by "~~". A turn of "." hangs up.
 * This file takes the place of gateway/dial.c and of inspection, so no packet is sent. */
#include "gateway/dial.h"
#include "gateway/gateway.h"
#include "gateway/inspector.h"
#include "gateway/intake.h"
#include "gateway/names.h"
#include "policy/parse.h"

#include <signal.h>
#include <string.h>

enum { MAX_ORIGINS = 8, ROUNDS = 4 };

struct dial {
    struct later done;
    const struct dial_ops *ops;
    void *context;
};

static int origin_fds[MAX_ORIGINS];
static size_t origin_count;

/* Returns our end. */
static int make_pair(int *gateway_fd)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) < 0)
        abort();
    *gateway_fd = pair[1];
    return pair[0];
}

static void finish_dial(struct later *later)
{
    cleanup_free struct dial *dial = CONTAINER_OF(later, struct dial, done);
    int fd;
    if (origin_count == MAX_ORIGINS) {
        dial->ops->failed(dial->context, "connect", &(struct refusal){ 502, NULL, "down", NULL });
        return;
    }
    origin_fds[origin_count++] = make_pair(&fd);
    dial->ops->connected(dial->context, link_new(fd, false, NULL, NULL), NULL);
}

struct dial *dial_start(const struct dial_plan *plan, const struct dial_ops *ops, void *context)
{
    if (strcmp(plan->to.host, "api.test") != 0)
        abort(); /* a request has slipped past the rules */
    struct dial *dial = xmalloc(sizeof *dial);
    *dial = (struct dial){ .done.run = finish_dial, .ops = ops, .context = context };
    later_queue(&dial->done);
    return dial;
}

void dial_cancel(struct dial *dial)
{
    later_cancel(&dial->done);
    free(dial);
}

static void pass_to_origin(struct exchange *x, enum websocket_opcode opcode,
                           struct evbuffer *payload)
{
    exchange_send_message(x, TO_ORIGIN, opcode, payload);
}

static void retry_once(struct exchange *x)
{
    x->flows[TO_CLIENT].hooks.head = NULL;
    exchange_restart(x);
    exchange_send_head(x, TO_ORIGIN);
    exchange_send_end(x, TO_ORIGIN);
}

bool inspect_request(struct exchange *x)
{
    if (!x->request.query)
        return false;
    x->flows[TO_ORIGIN].hooks.message = pass_to_origin;
    x->flows[TO_CLIENT].hooks.head = *x->request.query == 'r' ? retry_once : NULL;
    exchange_judge(x, NULL);
    return true;
}

const char *inspect_raw_upload(size_t length)
{
    return length == 7 ? "limits.upload" : NULL;
}

static void settle(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        event_base_loop(gateway.events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
        later_run_all();
    }
}

static void take_turn(int *fd, struct cursor turn)
{
    if (cursor_equals(turn, "."))
        close_fd(fd);
    else if (*fd >= 0)
        send(*fd, turn.at, turn.left, 0);
    settle();
}

static void set_up(void)
{
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    gateway.events = event_base_new();
    gateway.policy =
        policy_parse("{\"network\": {\"otherwise\": \"deny\", \"allow\": [\"api.test\","
                     "{\"host\": \"api.test:22\", \"protocol\": \"tcp\"}]}}",
                     &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!gateway.events)
        set_up();
    /* TLS would need an authority, and is OpenSSL's to parse. */
    if (!size || memchr(data, 0x16, size))
        return 0;
    const char *host = *data == 'p' ? NAMES_PROXY : *data == 'o' ? "other.test" : "api.test";
    cleanup_buf struct buf preamble = BUF_INIT(64);
    buf_put(&preamble, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
    buf_put_u32(&preamble, names_address(host, false));
    buf_put_u16(&preamble, *data == 't' ? 22 : 80);
    int gateway_fd;
    int client_fd = make_pair(&gateway_fd);
    intake_accept(gateway_fd);
    take_turn(&client_fd, buf_cursor(&preamble));

    struct cursor rest = cursor_of(data + 1, size - 1);
    for (bool client = true; rest.left; client = !client) {
        const uint8_t *end = memmem(rest.at, rest.left, "~~", 2);
        struct cursor turn;
        if (cursor_get_part(&rest, end ? (size_t)(end - rest.at) : rest.left, &turn) &&
            (client || origin_count))
            take_turn(client ? &client_fd : &origin_fds[origin_count - 1], turn);
        cursor_skip_text(&rest, "~~");
    }
    close_fd(&client_fd);
    /* Closing an origin may make the gateway dial again. */
    for (size_t i = 0; settle(), i < origin_count; i++)
        close_fd(&origin_fds[i]);
    origin_count = 0;
    return 0;
}
