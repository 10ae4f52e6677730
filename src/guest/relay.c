/* The relay: the command of the host's cell, which does there what the guest's command does. */
#include "base/channel.h"
#include "base/fs.h"
#include "base/inside.h"
#include "base/netwire.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "guest/console.h"
#include "guest/intake.h"
#include "guest/roles.h"
#include "guest/sockets.h"
#include "guest/start.h"

#include <event2/event.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <sys/wait.h>

enum {
    BOOT_SECONDS = 600,
    STOP_DELAY_US = 50000,
    FLUSH_SECONDS = 5,
    LOG_KEPT = 800,
    DNS_PORT = 53
};

static const int passed_on[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };

static struct {
    struct event_base *events;
    struct intake guest;
    struct guest_start start;
    struct event *log_event, *boot_timer, *stop_timer;
    int stop_signal;
    bool is_remote, is_overdue, was_told_to_end;
    pid_t engine_pid;
    struct buf log;   /* the last of what the engine has printed */
    struct buf ports; /* the supervisor's latest list */
} relay;

static int dial_gateway(uint32_t address, uint16_t port)
{
    const struct sockaddr_in remote = socket_address(address, port);
    return socket_connect(&remote, sizeof remote, SOCK_STREAM);
}

static int dial_door(uint32_t address, uint16_t port)
{
    (void)address, (void)port;
    const struct sockaddr_un door = { .sun_family = AF_UNIX, .sun_path = INSIDE_DOOR };
    return socket_connect(&door, sizeof door, SOCK_SEQPACKET);
}

static void on_log(int fd, short what, void *context)
{
    (void)what, (void)context;
    uint8_t bytes[4096];
    ssize_t got = 0;
    for (int round = 0; round < 64 && (got = read(fd, bytes, sizeof bytes)) > 0; round++) {
        buf_put(&relay.log, bytes, (size_t)got);
        if (relay.log.length > LOG_KEPT)
            buf_drop(&relay.log, relay.log.length - LOG_KEPT);
    }
    if (got == 0)
        event_del(relay.log_event);
}

static void give_up(const struct error *err)
{
    relay.guest.failure = *err;
    relay.guest.phase = GUEST_FAILED;
    event_base_loopbreak(relay.events);
}

static void on_boot_overdue(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    struct error err;
    error_set(&err, 0, "it did not start within %d seconds", BOOT_SECONDS);
    relay.guest.closed = relay.is_overdue = true;
    give_up(&err);
}

static void on_ports(int fd, short what, void *context)
{
    (void)what, (void)context;
    cleanup_message struct message message;
    if (channel_receive(fd, &message) <= 0)
        _exit(GUEST_EXIT_FAILED); /* the supervisor has died */
    buf_reset(&relay.ports);
    buf_put(&relay.ports, message.body.at, message.body.left);
    if (relay.guest.phase != GUEST_BOOTING)
        outlet_set_ports(relay.guest.outlet, buf_cursor(&relay.ports));
}

static void end_if_done(void)
{
    if (relay.guest.phase == GUEST_FAILED ||
        (relay.guest.phase == GUEST_EXITED && console_is_flushed()))
        event_base_loopbreak(relay.events);
    /* A reader that has stalled must not keep the changes from being fetched. */
    else if (relay.guest.phase == GUEST_EXITED && relay.was_told_to_end)
        event_base_loopexit(relay.events, &(struct timeval){ FLUSH_SECONDS, 0 });
}

static int start_command(struct error *err)
{
    cleanup_buf struct buf packed = BUF_INIT(WIRE_MAX_START);
    guest_start_pack(&relay.start, &packed);
    if (packed.overflow)
        return error_set(err, E2BIG, "cannot pass the command to the guest");
    outlet_set_ports(relay.guest.outlet, buf_cursor(&relay.ports));
    if (console_open(relay.events, relay.guest.mux, end_if_done, err) < 0)
        return -1;
    struct cursor rest = buf_cursor(&packed);
    for (struct cursor part;
         rest.left &&
         cursor_get_part(&rest, rest.left < WIRE_MAX_BODY ? rest.left : WIRE_MAX_BODY, &part);) {
        cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_BODY);
        buf_put(&body, part.at, part.left);
        mux_send(relay.guest.mux, WIRE_START_PART, &body);
    }
    mux_send(relay.guest.mux, WIRE_START, NULL);
    return 0;
}

static void on_change(struct intake *guest)
{
    struct error err;
    if (guest->phase == GUEST_STARTING && start_command(&err) < 0)
        give_up(&err);
    if (guest->phase == GUEST_RUNNING)
        event_del(relay.boot_timer);
    end_if_done();
}

static void on_stop_due(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    console_release_keyboard();
    signals_send_unblocked(getpid(), relay.stop_signal);
}

/* What the command wrote before it stopped comes on another stream, a moment later. */
static void on_stopped(int number)
{
    relay.stop_signal = number;
    evtimer_add(relay.stop_timer, (&(struct timeval){ 0, STOP_DELAY_US }));
}

static void on_signal(int fd, short what, void *context)
{
    (void)what, (void)context;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        int number = (int)info.ssi_signo;
        if (number == SIGCONT)
            console_hold_keyboard();
        bool heeded = !(relay.start.ignored_signals & signal_bit(number));
        bool ends =
            heeded && relay.is_remote &&
            (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM);
        relay.was_told_to_end |= ends;
        if (ends && relay.guest.phase == GUEST_EXITED) {
            end_if_done();
            continue;
        }
        if (relay.guest.phase == GUEST_BOOTING || relay.guest.phase == GUEST_EXITED) {
            if (heeded && number != SIGCONT)
                signals_send_unblocked(getpid(), number);
            continue;
        }
        if (number == SIGWINCH || number == SIGCONT)
            console_send_size(relay.guest.mux);
        /* Whether it was meant for the whole job is not known here: these usually are. */
        cleanup_buf struct buf body = BUF_INIT(2);
        buf_put_u8(&body, (uint8_t)number);
        buf_put_u8(&body,
                   number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGCONT);
        if (number != SIGWINCH)
            mux_send(relay.guest.mux, WIRE_SIGNAL, &body);
    }
}

/* The engine has none of the command's environment, and none of its signals. */
static int start_engine(const struct strv *words, int *stream_fd, int *log_fd, struct error *err)
{
    int stream[2];
    int log[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) < 0 || pipe2(log, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot make the channel to the guest");
    cleanup_fd int remote_fd = relay.is_remote ? RELAY_FD_STREAM : -1;
    const int fds[] = { -1, log[1], relay.is_remote ? STDERR_FILENO : log[1],
                        [ENGINE_FD_STREAM] = stream[1], [ENGINE_FD_REMOTE] = remote_fd };
    const struct spawn spawn = { .path = words->items[0],
                                 .argv = (const char *const *)words->items,
                                 .fds = fds,
                                 .fd_count = ARRAY_SIZE(fds) - !relay.is_remote,
                                 .own_session = true };
    relay.engine_pid = spawn_start(&spawn, err);
    close(stream[1]);
    close(log[1]);
    *stream_fd = stream[0];
    *log_fd = log[0];
    return relay.engine_pid < 0 ? -1 : 0;
}

static int read_words(char **words, struct strv *engine, struct error *err)
{
    unsigned long count = *words ? strtoul(*words++, NULL, 10) : 0;
    for (; *words; words++)
        strv_add(engine->count < count ? engine : &relay.start.argv, *words);
    for (char **entry = environ; *entry; entry++)
        strv_add(&relay.start.env, *entry);
    relay.start.cwd = getcwd(NULL, 0);
    relay.start.uid = getuid();
    relay.start.gid = getgid();
    relay.start.mask = umask(0);
    umask(relay.start.mask);
    relay.start.ignored_signals = signals_ignored();
    if (!relay.start.argv.count || !relay.start.cwd)
        return error_set(err, 0, "the relay has no command or no folder");
    return 0;
}

static int connect_parts(int stream_fd, int log_fd, struct error *err)
{
    const struct sockaddr_in stub = socket_address(NETWIRE_GATEWAY_ADDRESS, DNS_PORT);
    struct intake *guest = &relay.guest;
    *guest = (struct intake){ .dial_door = dial_door, .changed = on_change, .stopped = on_stopped };
    relay.log = BUF_INIT(WIRE_MAX_BODY);
    relay.ports = BUF_INIT(CHANNEL_MAX_BODY);
    int signal_fd = signals_watch(passed_on, ARRAY_SIZE(passed_on));
    relay.events = event_base_new();
    if (signal_fd < 0 || !relay.events || event_base_priority_init(relay.events, 2) < 0)
        return error_set(err, errno, "cannot start the relay");
    guest->mux = mux_new(relay.events, stream_fd, stream_fd, false, &intake_handlers, guest);
    guest->outlet = outlet_new(relay.events, guest->mux,
                               socket_connect(&stub, sizeof stub, SOCK_DGRAM), dial_gateway);
    guest->dialler = dialler_new(relay.events, guest->mux);
    relay.boot_timer = evtimer_new(relay.events, on_boot_overdue, NULL);
    relay.stop_timer = evtimer_new(relay.events, on_stop_due, NULL);
    if (!relay.stop_timer || !guest->outlet || !guest->dialler || !relay.boot_timer ||
        evtimer_add(relay.boot_timer, (&(struct timeval){ BOOT_SECONDS, 0 })) < 0)
        return error_set(err, errno, "cannot start the relay");
    evutil_make_socket_nonblocking(log_fd);
    relay.log_event = watch_readable(relay.events, log_fd, on_log, NULL);
    watch_readable(relay.events, signal_fd, on_signal, NULL);
    /* First, so that a granted port is there before the reply that announces it. */
    event_priority_set(watch_readable(relay.events, RELAY_FD_PORTS, on_ports, NULL), 0);
    return 0;
}

static int explain_failure(struct error *err)
{
    *err = relay.guest.failure;
    on_log(event_get_fd(relay.log_event), 0, NULL);
    if (relay.guest.closed && relay.log.length)
        error_hint(err, "its engine said: %s", buf_text(&relay.log));
    return error_wrap(err, "the guest failed");
}

/* Signals stay blocked: an impatient key must not lose the run's changes. Returns the engine's exit
 * status, or -1. */
static int await_engine(int stream_fd, struct error *err)
{
    int status;
    shutdown(stream_fd, SHUT_RDWR);
    if (TEMP_FAILURE_RETRY(waitpid(relay.engine_pid, &status, 0)) < 0 || !WIFEXITED(status))
        return error_set(err, 0, "the guest's engine was killed");
    return WEXITSTATUS(status);
}

int relay_main(char **words, struct error *err)
{
    cleanup_strv struct strv engine = { 0 };
    int stream_fd = RELAY_FD_STREAM;
    int log_fd = RELAY_FD_LOG;
    if (read_words(words, &engine, err) < 0 ||
        (engine.count && start_engine(&engine, &stream_fd, &log_fd, err) < 0))
        return -1;
    signal(SIGPIPE, SIG_IGN);
    fs_raise_descriptor_limit();
    if (connect_parts(stream_fd, log_fd, err) < 0)
        return -1;
    int result = event_base_dispatch(relay.events);
    console_release_keyboard();
    if (result < 0)
        return error_set(err, errno, "cannot wait for the guest");
    if (relay.is_remote && !relay.is_overdue && (result = await_engine(stream_fd, err)) != 0)
        return result;
    if (relay.guest.phase != GUEST_EXITED)
        return explain_failure(err);
    int status = relay.guest.wait_status;
    event_base_loop(relay.events, EVLOOP_NONBLOCK); /* the last reports of a guest's gate */
    if (WIFSIGNALED(status))
        signals_die_by(WTERMSIG(status));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int remote_relay_main(char **words, struct error *err)
{
    relay.is_remote = true;
    return relay_main(words, err);
}
