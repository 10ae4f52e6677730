/* In the gateway's Pod: runs riegel-gateway, and does for it what the supervisor's resolver and the
 * cell's first process do on the user's machine. The agent's Pod is hostile. */
#include "base/fs.h"
#include "base/netwire.h"
#include "base/spawn.h"
#include "gateway/caller.h"
#include "guest/outlet.h"
#include "guest/sockets.h"
#include "pod/bridge.h"
#include "pod/meeting.h"
#include "pod/roles.h"
#include "policy/url.h"

#include <event2/event.h>
#include <signal.h>

static struct {
    struct line line;
    struct bridge bridge;
    struct resolver *resolver;
    struct sockaddr_in stub, listener; /* the gateway's, on loopback */
    struct event_base *events;
    struct mux *mux;
    struct outlet *outlet;
} pod;

/* Names are resolved where they are connected to, and this Pod has no servers of the user's. */
static bool answer_here(const struct bridge *bridge, struct message *message)
{
    int fd = bridge->fds[LANE_SUPERVISOR];
    struct cursor in = message->body;
    uint64_t id;
    char host[HOST_SIZE];
    if (!cursor_get_u64(&in, &id))
        return false;
    if (message->type == GATEWAY_RESOLVE && cursor_get_string(&in, host, sizeof host)) {
        resolver_ask(&pod.resolver, fd, id, host);
        return true;
    }
    cleanup_buf struct buf reply = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&reply, id);
    buf_put_u8(&reply, HOST_LISTENS_NOT);
    return message->type == GATEWAY_WHO_LISTENS && gateway_send(fd, GATEWAY_REPLY, &reply, -1) == 0;
}

static int dial(uint32_t address, uint16_t port)
{
    if ((address & NETWIRE_SYNTHETIC_MASK) != NETWIRE_SYNTHETIC_BASE)
        return -1;
    cleanup_buf struct buf preamble = BUF_INIT(NETWIRE_PREAMBLE_SIZE);
    buf_put_u64(&preamble, 0);
    buf_put_u32(&preamble, 0xffff);
    buf_put_u32(&preamble, address);
    buf_put_u16(&preamble, port);
    cleanup_fd int fd = socket_connect(&pod.listener, sizeof pod.listener, SOCK_STREAM);
    return fd < 0 || fs_write_fd(fd, preamble.data, preamble.length) < 0 ? -1 : take_fd(&fd);
}

static int on_opened(void *context, uint32_t id, enum wire_stream kind, struct cursor details,
                     struct error *err)
{
    (void)context;
    return kind == STREAM_CONNECT ? outlet_connect(pod.outlet, id, details, err)
                                  : line_malformed(err);
}

static int on_message(void *context, enum wire_type type, struct cursor body, struct error *err)
{
    (void)context;
    if (type != WIRE_QUERY)
        return line_malformed(err);
    outlet_query(pod.outlet, body);
    return 0;
}

static void on_ended(void *context, const struct error *err)
{
    (void)context, (void)err;
    event_base_loopbreak(pod.events);
}

static void on_leash(int fd, short what, void *context)
{
    (void)fd, (void)what;
    on_ended(context, NULL);
}

/* The gateway outlives the link, since it has yet to send its last counts. */
static void *serve_link(void *unused)
{
    event_base_dispatch(pod.events);
    outlet_free(pod.outlet);
    mux_free(pod.mux);
    return unused;
}

static int bind_loopback(int type, struct sockaddr_in *local)
{
    *local = socket_address(INADDR_LOOPBACK, 0);
    cleanup_fd int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)local, sizeof *local) < 0 ||
        getsockname(fd, (struct sockaddr *)local, &(socklen_t){ sizeof *local }) < 0 ||
        (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return -1;
    return take_fd(&fd);
}

static int start_gateway(struct error *err)
{
    int cell_fd = -1; /* stays open */
    int *ours[] = { &pod.bridge.fds[LANE_SUPERVISOR], &cell_fd, &pod.bridge.fds[LANE_INSPECTION] };
    if (gateway_start(POD_IMAGE_DIR "/riegel-gateway", ours, err) < 0)
        return -1;
    cleanup_fd int stub_fd = bind_loopback(SOCK_DGRAM, &pod.stub);
    cleanup_fd int listener_fd = bind_loopback(SOCK_STREAM, &pod.listener);
    const int fds[] = { stub_fd, listener_fd };
    if (channel_send_fds(cell_fd, NETWIRE_SOCKETS, NULL, fds, ARRAY_SIZE(fds)) < 0)
        return error_set(err, errno, "cannot give the gateway its sockets");
    return 0;
}

/* Takes link_fd. */
static int start_link(int link_fd, struct error *err)
{
    static const struct mux_handlers handlers = { on_opened, on_message, on_ended };
    int leash[2];
    pthread_t thread;
    if (channel_pair(leash, err) < 0)
        return -1;
    pod.bridge.fds[LANE_LEASH] = leash[0];
    if (!(pod.events = event_base_new()))
        return error_set(err, errno, "cannot start the event loop");
    watch_readable(pod.events, leash[1], on_leash, NULL);
    pod.mux = mux_new(pod.events, link_fd, link_fd, false, &handlers, NULL);
    pod.outlet = outlet_new(pod.events, pod.mux,
                            socket_connect(&pod.stub, sizeof pod.stub, SOCK_DGRAM), dial);
    if (!pod.outlet || (errno = pthread_create(&thread, NULL, serve_link, NULL)))
        return error_set(err, errno, "cannot serve the agent's Pod");
    return 0;
}

int gateway_main(char **words, struct error *err)
{
    (void)words;
    struct cursor go;
    fs_raise_descriptor_limit();
    pod.bridge = (struct bridge){ &pod.line, .takes_files = true, .intercept = answer_here };
    int link_fd = meeting_hold(&pod.line, true, &go, err);
    if (link_fd < 0 || start_gateway(err) < 0 || start_link(link_fd, err) < 0)
        return meeting_close(&pod.line, err);
    pod.line.timeout_ms = -1;
    /* It ends with the run, and the gateway with us. */
    bridge_run(&pod.bridge, err);
    return 0;
}
