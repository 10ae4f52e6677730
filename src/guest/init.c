/* A guest's first process: runs the command, and is its way to the relay. It is no guard. */
#include "base/channel.h"
#include "base/fs.h"
#include "base/inside.h"
#include "base/signals.h"
#include "base/text.h"
#include "guest/child.h"
#include "guest/gatekeeper.h"
#include "guest/gvisor.h"
#include "guest/inlet.h"
#include "guest/roles.h"
#include "guest/sockets.h"

#include <event2/event.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

enum { MAX_DELAYS = 1000, DELAY_US = 1000 };

static struct {
    struct event_base *events;
    struct mux *mux;
    struct mux *network; /* in a Pod, which has its own way to the gateway; else NULL */
    struct inlet *inlet;
    struct child child;
    struct buf start;
    bool gated, failed;
    int reports_fd; /* the gate's end of its channel to the host */
    struct error failure;
} guest;

/* The relay says why, and then closes the channel. */
static void report(const struct error *err)
{
    cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_BODY);
    error_pack(err, &body);
    mux_send(guest.mux, WIRE_FAILED, &body);
    guest.failed = true;
}

static int on_opened(void *context, uint32_t id, enum wire_stream kind, struct cursor details,
                     struct error *err)
{
    (void)context;
    if (kind == STREAM_PUBLISHED)
        return inlet_visit(guest.inlet, id, details, err);
    if (kind != STREAM_STANDARD && kind != STREAM_TERMINAL)
        return error_set(err, 0, "the relay cannot open a stream of kind %u", kind);
    if ((kind == STREAM_STANDARD ? child_open_standard : child_open_terminal)(&guest.child, id,
                                                                              details, err) < 0)
        report(err);
    return 0;
}

static void add_own_variables(struct strv *env)
{
    for (char **own = environ; *own; own++) {
        size_t i = 0;
        while (i < env->count && strncmp(env->items[i], *own, strcspn(*own, "=") + 1) != 0)
            i++;
        if (i == env->count)
            strv_add(env, *own);
    }
}

static int start_command(struct error *err)
{
    cleanup(guest_start_free) struct guest_start start = { 0 };
    if (!guest_start_unpack(&start, buf_cursor(&guest.start)))
        return error_set(err, 0, "malformed command");
    buf_free(&guest.start);
    if (guest.failed)
        return 0;
    if (guest.network)
        add_own_variables(&start.env);
    if (guest.gated)
        guest.child.gate_fd = gatekeeper_start(guest.mux, &guest.reports_fd, err);
    if ((guest.gated && guest.child.gate_fd < 0) || child_start(&guest.child, &start, err) < 0)
        report(err);
    else
        mux_send(guest.mux, WIRE_STARTED, NULL);
    return 0;
}

static int on_message(void *context, enum wire_type type, struct cursor body, struct error *err)
{
    (void)context;
    uint8_t number;
    uint8_t to_group;
    struct winsize window;
    if (type == WIRE_ANSWER)
        inlet_answer(guest.inlet, body);
    else if (type == WIRE_PORTS)
        inlet_set_ports(guest.inlet, body);
    else if (type == WIRE_START_PART)
        buf_put(&guest.start, body.at, body.left);
    else if (type == WIRE_START)
        return start_command(err);
    else if (type == WIRE_SIGNAL && cursor_get_u8(&body, &number) &&
             cursor_get_u8(&body, &to_group))
        child_signal(&guest.child, number, to_group);
    else if (type == WIRE_RESIZE && window_unpack(&window, &body))
        child_resize(&guest.child, &window);
    else
        return error_set(err, 0, "the relay sent a malformed frame %u", type);
    return 0;
}

static void on_ended(void *context, const struct error *err)
{
    (void)context;
    if (err)
        guest.failure = *err;
    event_base_loopbreak(guest.events);
}

/* What the gate has reported goes to the host before the word that the command has ended. */
static void reap(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    static int delays;
    int unsent = 0;
    if (guest.gated && ioctl(guest.reports_fd, TIOCOUTQ, &unsent) == 0 && unsent > 0 &&
        delays++ < MAX_DELAYS &&
        event_base_once(guest.events, -1, EV_TIMEOUT, reap, NULL,
                        &(struct timeval){ 0, DELAY_US }) == 0)
        return;
    delays = 0;
    child_reap(&guest.child);
}

static void on_network_ended(void *context, const struct error *err)
{
    (void)context, (void)err;
    child_signal(&guest.child, SIGKILL, false);
}

static void on_child(int fd, short what, void *context)
{
    (void)what, (void)context;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;)
        continue;
    reap(-1, 0, NULL);
}

static void on_knock(const struct acceptor *door, int fd)
{
    mux_open(door->context, STREAM_DOOR, NULL, fd, MUX_BOTH);
}

static int set_up(struct error *err)
{
    static const int watched[] = { SIGCHLD };
    struct sockaddr_un door;
    socklen_t length = inside_guest_door(&door);
    const struct acceptor model = { .accepted = on_knock, .context = guest.mux };
    int signal_fd = signals_watch(watched, ARRAY_SIZE(watched));
    if (signal_fd < 0 || !acceptor_new(guest.events, &door, length, SOCK_SEQPACKET, &model))
        return error_set(err, errno, "cannot set up the guest's first process");
    watch_readable(guest.events, signal_fd, on_child, NULL);
    if (guest.child.under_gvisor && gvisor_add_address() < 0)
        return error_set(err, errno, "cannot set up the guest's loopback");
    guest.inlet = inlet_new(guest.events, guest.network ? guest.network : guest.mux, err);
    return guest.inlet ? 0 : -1;
}

int init_main(char **words, struct error *err)
{
    static const struct mux_handlers handlers = { on_opened, on_message, on_ended };
    if (!words[0] || !words[1])
        return error_set(err, 0, "the guest's first process has no channel");
    /* Blocked, a signal from the command does nothing. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    setsid();
    guest.child = CHILD_INIT;
    guest.child.under_gvisor = words[2] && streq(words[2], "gvisor");
    guest.gated = words[2] && streq(words[2], "gate");
    guest.start = BUF_INIT(WIRE_MAX_START);
    guest.events = event_base_new();
    if (!guest.events || getrlimit(RLIMIT_NOFILE, &guest.child.descriptors) < 0)
        return error_set(err, errno, "cannot start the guest's first process");
    fs_raise_descriptor_limit();
    guest.mux = guest.child.mux = mux_new(guest.events, (int)strtol(words[0], NULL, 10),
                                          (int)strtol(words[1], NULL, 10), true, &handlers, NULL);
    static const struct mux_handlers for_network = { on_opened, on_message, on_network_ended };
    if (words[2] && streq(words[2], "pod") && words[3]) {
        int fd = (int)strtol(words[3], NULL, 10);
        guest.network = mux_new(guest.events, fd, fd, true, &for_network, NULL);
    }
    cleanup_buf struct buf hello = BUF_INIT(sizeof(uint32_t));
    buf_put_u32(&hello, WIRE_VERSION);
    if (set_up(err) < 0)
        report(err);
    else
        mux_send(guest.mux, WIRE_HELLO, &hello);
    event_base_dispatch(guest.events);
    child_signal(&guest.child, SIGKILL, true);
    *err = guest.failure;
    return *err->message ? -1 : 0;
}
