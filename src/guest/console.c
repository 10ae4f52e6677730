/* The relay's standard streams and terminal.
 *
 * They are shared with other programs and may be plain files, so they cannot be made non-blocking.
 * A thread copies each of them to or from a socket pair. */
#include "guest/console.h"

#include "guest/sockets.h"
#include "guest/start.h"

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

struct pump {
    int from_fd, to_fd;
    bool is_output;
};

static struct {
    int terminal_fd; /* or -1 */
    bool has_keyboard;
    struct termios modes;
    struct pump pumps[STDERR_FILENO + 2];
    size_t pump_count, outputs;
    int finished[2]; /* a pipe: one byte for each output that has ended */
    void (*flushed)(void);
} console = { .terminal_fd = -1 };

/* Another program may have made the descriptor non-blocking. */
static bool should_retry(int fd, short events)
{
    return errno == EINTR ||
           (errno == EAGAIN && poll(&(struct pollfd){ fd, events, 0 }, 1, -1) > 0);
}

static bool write_all(int fd, struct cursor bytes)
{
    while (bytes.left) {
        ssize_t done = write(fd, bytes.at, bytes.left);
        if (done < 0 ? !should_retry(fd, POLLOUT) : !cursor_get_part(&bytes, (size_t)done, NULL))
            return false;
    }
    return true;
}

/* Whoever is at the other end of a pipe must notice when the command closes it. */
static void let_go(int fd)
{
    cleanup_fd int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fd != STDERR_FILENO && !isatty(fd))
        dup2(null_fd, fd);
}

static void *run_pump(void *pointer)
{
    const struct pump *pump = pointer;
    uint8_t bytes[WIRE_MAX_BODY];
    ssize_t got;
    do
        got = read(pump->from_fd, bytes, sizeof bytes);
    while (got > 0 ? write_all(pump->to_fd, cursor_of(bytes, (size_t)got))
                   : got < 0 && should_retry(pump->from_fd, POLLIN));
    /* A writer that waits at a full socket wakes only when both directions are shut. */
    shutdown(pump->is_output ? pump->from_fd : pump->to_fd, pump->is_output ? SHUT_RDWR : SHUT_WR);
    let_go(pump->is_output ? pump->to_fd : pump->from_fd);
    if (pump->is_output)
        (void)!write(console.finished[1], "", 1);
    return NULL;
}

static int start_pump(int from_fd, int to_fd, bool is_output)
{
    pthread_t thread;
    struct pump *pump = &console.pumps[console.pump_count++];
    *pump = (struct pump){ from_fd, to_fd, is_output };
    console.outputs += is_output;
    errno = pthread_create(&thread, NULL, run_pump, pump);
    return errno ? -1 : pthread_detach(thread);
}

/* Returns our end, which blocks. */
static int open_stream(struct mux *mux, enum wire_stream kind, const struct buf *details,
                       unsigned flags)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    evutil_make_socket_nonblocking(ends[1]);
    mux_open(mux, kind, details, ends[1], flags);
    return ends[0];
}

/* As after 2>&1. They then share a stream, which keeps their order. */
static bool outputs_are_one(void)
{
    struct stat out;
    struct stat errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

static int open_standard(struct mux *mux, int number)
{
    bool shared = number != STDIN_FILENO && outputs_are_one();
    if (shared && number == STDERR_FILENO)
        return 0;
    cleanup_buf struct buf details = BUF_INIT(1);
    buf_put_u8(&details, (uint8_t)(1U << number | (unsigned)shared << STDERR_FILENO));
    bool is_output = number != STDIN_FILENO;
    int fd = open_stream(mux, STREAM_STANDARD, &details, is_output ? MUX_WRITES : MUX_READS);
    return fd < 0 ? -1 : is_output ? start_pump(fd, number, true) : start_pump(number, fd, false);
}

static void put_size(struct buf *out)
{
    struct winsize window = { 0 };
    ioctl(console.terminal_fd, TIOCGWINSZ, &window);
    window_pack(&window, out);
}

static int open_terminal(struct mux *mux, uint8_t mask)
{
    if (tcgetattr(console.terminal_fd, &console.modes) < 0)
        return -1;
    /* In a pipeline the keyboard is another program's, and this terminal keeps its modes. */
    console.has_keyboard = tcgetpgrp(console.terminal_fd) == getpgrp();
    struct termios modes = console.modes;
    if (!console.has_keyboard)
        modes.c_oflag &= ~(tcflag_t)OPOST;
    cleanup_buf struct buf details = BUF_INIT(WIRE_MAX_BODY);
    buf_put_u8(&details, mask);
    modes_pack(&modes, &details);
    put_size(&details);
    int fd = open_stream(mux, STREAM_TERMINAL, &details, MUX_BOTH);
    console_hold_keyboard();
    if (fd < 0 || start_pump(fd, console.terminal_fd, true) < 0)
        return -1;
    return console.has_keyboard ? start_pump(console.terminal_fd, fd, false) : 0;
}

static void on_finished(int fd, short what, void *context)
{
    (void)what, (void)context;
    if (read(fd, &(char){ 0 }, 1) == 1 && --console.outputs == 0)
        console.flushed();
}

int console_open(struct event_base *events, struct mux *mux, void (*flushed)(void),
                 struct error *err)
{
    uint8_t mask = 0;
    int result = pipe2(console.finished, O_CLOEXEC);
    for (int fd = STDIN_FILENO; result == 0 && fd <= STDERR_FILENO; fd++) {
        if (isatty(fd)) {
            mask |= (uint8_t)(1U << fd);
            console.terminal_fd = fd;
        } else {
            result = open_standard(mux, fd);
        }
    }
    if (result < 0 || (mask && open_terminal(mux, mask) < 0))
        return error_set(err, errno, "cannot pass the standard streams to the guest");
    console.flushed = flushed;
    watch_readable(events, console.finished[0], on_finished, NULL);
    return 0;
}

bool console_is_flushed(void)
{
    return console.outputs == 0;
}

void console_hold_keyboard(void)
{
    struct termios raw = console.modes;
    cfmakeraw(&raw);
    if (console.has_keyboard)
        tcsetattr(console.terminal_fd, TCSANOW, &raw);
}

void console_release_keyboard(void)
{
    if (console.has_keyboard)
        tcsetattr(console.terminal_fd, TCSANOW, &console.modes);
}

void console_send_size(struct mux *mux)
{
    if (console.terminal_fd < 0)
        return;
    cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_BODY);
    put_size(&body);
    mux_send(mux, WIRE_RESIZE, &body);
}
