/* Relays between the user's terminal and the cell's own. */
#include "run/terminal_state.h"

#include "base/fs.h"
#include "run/cell.h"

#include <event2/event.h>
#include <poll.h>
#include <signal.h>

enum { CHUNK = 16 * 1024, TYPED_MAX = 3 * CHUNK, LOOK_AGAIN_US = 200 * 1000 };

bool run_terminal_exists(const struct run *run)
{
    return run->terminal != NULL;
}

/* A terminal that is not our controlling one has no job control to respect. */
bool terminal_in_foreground(const struct run_terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->user_fd);
    return group < 0 || group == getpgrp();
}

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* The descriptor must serve both ways, which `>/dev/pts/1` or `</dev/tty` alone does not. */
static int open_user_terminal(int fd)
{
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR) {
        int both_fd = open(fs_fd_link(fd).path, O_RDWR | O_NOCTTY | O_CLOEXEC);
        if (both_fd >= 0)
            return both_fd;
    }
    return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

static int prepare(struct run *run, struct error *err)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        run->plan.terminal_fds |= isatty(fd) ? 1U << fd : 0;
    if (!run->plan.terminal_fds)
        return 0;
    struct run_terminal *terminal = run->terminal = xcalloc(1, sizeof *terminal);
    terminal->master_fd = -1;
    terminal->typed = BUF_INIT(TYPED_MAX);
    terminal->user_fd = open_user_terminal(__builtin_ctz(run->plan.terminal_fds));
    if (terminal->user_fd < 0)
        return error_set(err, errno, "cannot open the terminal");
    terminal->claimed =
        isatty(STDIN_FILENO) && !is_pipe(STDOUT_FILENO) && terminal_in_foreground(terminal);
    run->plan.start_in_background = !terminal->claimed;
    /* That stop is how it asks for the keyboard. Ignored, as under tmux, its read would fail. */
    if (!terminal->claimed)
        run->plan.ignored_signals &= ~(1ULL << (SIGTTIN - 1) | 1ULL << (SIGTTOU - 1));
    return 0;
}

void terminal_show(const struct run_terminal *terminal, const struct buf *text)
{
    struct cursor rest = buf_cursor(text);
    struct pollfd room = { .fd = terminal->user_fd, .events = POLLOUT };
    while (rest.left) {
        ssize_t wrote = write(terminal->user_fd, rest.at, rest.left);
        /* Another program may have left the terminal non-blocking. */
        if (wrote < 0 ? errno != EAGAIN || poll(&room, 1, -1) < 0
                      : !cursor_get_part(&rest, (size_t)wrote, NULL))
            return;
    }
}

/* Unless it is raw, the user's terminal puts a carriage return before each line feed itself. */
static void drop_added_returns(struct buf *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    buf_truncate(text, kept);
}

static bool relay_output(struct run_terminal *terminal)
{
    char chunk[CHUNK];
    ssize_t got = read(terminal->master_fd, chunk, sizeof chunk);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            event_del(terminal->output);
        return false;
    }
    cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
    escapes_filter(&terminal->escapes, cursor_of(chunk, (size_t)got), &text);
    screen_follow(&terminal->screen, buf_cursor(&text));
    if (!terminal->raw && (terminal->user_mode.c_oflag & OPOST))
        drop_added_returns(&text);
    terminal_show(terminal, &text);
    terminal_note_output(terminal);
    return true;
}

void terminal_catch_up(struct run_terminal *terminal)
{
    for (int most = 64; most && relay_output(terminal); most--)
        continue;
}

static void on_output(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    relay_output(((struct run *)context)->terminal);
}

void terminal_listen(struct run_terminal *terminal)
{
    struct buf *typed = &terminal->typed;
    ssize_t wrote = typed->length ? write(terminal->master_fd, typed->data, typed->length) : 0;
    if (wrote >= 0 || errno != EAGAIN)
        buf_drop(typed, wrote < 0 ? SIZE_MAX : (size_t)wrote);
    if (typed->length)
        event_add(terminal->room, NULL);
    /* A cell that does not read must not keep the keys from a guest. */
    if (typed->length && !terminal->guest)
        event_del(terminal->keys);
    else
        event_add(terminal->keys, NULL);
}

static void on_room(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    terminal_listen(((struct run *)context)->terminal);
}

void run_terminal_type(struct run *run, struct cursor text)
{
    struct buf *typed = &run->terminal->typed;
    if (text.left <= TYPED_MAX - typed->length)
        buf_put(typed, text.at, text.left);
}

void run_terminal_on_keys(struct run *run, terminal_key_filter *filter)
{
    if (run->terminal)
        run->terminal->key_filter = filter;
}

uint64_t run_terminal_clipboard_writes(const struct run *run)
{
    return run->terminal ? run->terminal->escapes.clipboard_writes : 0;
}

static void pass_keys(struct run *run, struct cursor keys)
{
    struct run_terminal *terminal = run->terminal;
    if (terminal->guest) {
        terminal->guest->keys(run, keys);
        return;
    }
    cleanup_buf struct buf filtered = BUF_INIT(2 * CHUNK);
    if (terminal->key_filter)
        terminal->key_filter(run, keys, &filtered);
    run_terminal_type(run, terminal->key_filter ? buf_cursor(&filtered) : keys);
    run_terminal_claim(run);
}

bool terminal_is_undisturbed(const struct run_terminal *terminal)
{
    struct termios mode;
    return tcgetattr(terminal->user_fd, &mode) == 0 &&
           (mode.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
}

/* A command that polls its input never stops to ask for it. A whole line that nobody else has
 * taken, on a terminal that no pager or password prompt has changed, is the command's. */
static bool line_is_ours(const struct run_terminal *terminal)
{
    return isatty(STDIN_FILENO) && terminal_in_foreground(terminal) &&
           terminal_is_undisturbed(terminal);
}

static void on_keys(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    struct run_terminal *terminal = run->terminal;
    if (terminal->raw ? !terminal_in_foreground(terminal) : !line_is_ours(terminal)) {
        event_add(terminal->look_again, &(struct timeval){ 0, LOOK_AGAIN_US });
        return;
    }
    uint8_t chunk[CHUNK];
    struct pollfd input = { .fd = fd, .events = POLLIN };
    ssize_t got = poll(&input, 1, 0) > 0 ? read(fd, chunk, sizeof chunk) : (errno = EAGAIN, -1);
    if ((got < 0 && errno != EAGAIN) || (input.revents & POLLHUP))
        return; /* hung up; SIGHUP tells the command */
    if (got == 0 && !terminal->raw)
        chunk[got++] = terminal->user_mode.c_cc[VEOF];
    if (got > 0)
        pass_keys(run, cursor_of(chunk, (size_t)got));
    terminal_listen(terminal);
}

static void on_look_again(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    event_add(((struct run *)context)->terminal->keys, NULL);
}

void terminal_pass_size(struct run_terminal *terminal, unsigned short columns_less)
{
    struct winsize size;
    if (ioctl(terminal->user_fd, TIOCGWINSZ, &size) < 0)
        return;
    if (size.ws_col > columns_less)
        size.ws_col = (unsigned short)(size.ws_col - columns_less);
    ioctl(terminal->master_fd, TIOCSWINSZ, &size);
}

int run_terminal_adopt(struct run *run, int master_fd, struct error *err)
{
    struct run_terminal *terminal = run->terminal;
    if (!terminal || terminal->master_fd >= 0) {
        close_fd(&master_fd);
        return error_set(err, 0, "the cell sent a terminal that was not asked for");
    }
    terminal->master_fd = master_fd;
    terminal_pass_size(terminal, 0);
    /* Behind a shell's prompt or a pager, the modes are theirs and not the user's. */
    terminal->has_user_mode = tcgetattr(terminal->user_fd, &terminal->user_mode) == 0;
    if (terminal->has_user_mode && (terminal->claimed || (terminal->user_mode.c_lflag & ICANON)))
        tcsetattr(master_fd, TCSANOW, &terminal->user_mode);

    terminal->keys = event_new(run->events, terminal->user_fd, EV_READ, on_keys, run);
    terminal->room = event_new(run->events, master_fd, EV_WRITE, on_room, run);
    terminal->output = event_new(run->events, master_fd, EV_READ | EV_PERSIST, on_output, run);
    terminal->look_again = evtimer_new(run->events, on_look_again, run);
    if (!terminal->keys || !terminal->room || !terminal->output || !terminal->look_again ||
        fcntl(master_fd, F_SETFL, O_NONBLOCK) < 0 || event_add(terminal->output, NULL) < 0)
        return error_set(err, errno, "cannot relay the terminal");
    return 0;
}

/* Lines that were typed ahead, and an end of file among them, would be garbled by going raw. */
static void take_typed_ahead(struct run_terminal *terminal)
{
    struct pollfd input = { .fd = terminal->user_fd, .events = POLLIN };
    char line[4096];
    while ((terminal->user_mode.c_lflag & ICANON) && terminal->typed.length < CHUNK - sizeof line &&
           poll(&input, 1, 0) > 0 && input.revents == POLLIN) {
        ssize_t got = read(input.fd, line, sizeof line - 1);
        if (got < 0)
            return;
        buf_put(&terminal->typed, line, (size_t)got);
        if (got == 0 || line[got - 1] != '\n')
            buf_put_u8(&terminal->typed, terminal->user_mode.c_cc[VEOF]);
    }
}

void terminal_enter_raw(struct run_terminal *terminal)
{
    if (terminal->raw || tcgetattr(terminal->user_fd, &terminal->user_mode) < 0)
        return;
    if (terminal->claimed)
        take_typed_ahead(terminal);
    struct termios raw = terminal->user_mode;
    cfmakeraw(&raw);
    terminal->raw = tcsetattr(terminal->user_fd, TCSADRAIN, &raw) == 0;
}

void terminal_leave_raw(struct run_terminal *terminal)
{
    terminal->raw = false;
    /* Flushed: a reply that the cell provoked from the terminal must not reach the user's shell. */
    if (terminal_in_foreground(terminal))
        tcsetattr(terminal->user_fd, TCSAFLUSH, &terminal->user_mode);
}

void run_terminal_refresh(struct run *run)
{
    struct run_terminal *terminal = run->terminal;
    if (!terminal || terminal->master_fd < 0 || run->cell->phase != CELL_READY)
        return;
    terminal_pass_size(terminal, 0);
    screen_resized(&terminal->screen);
    if (terminal->claimed && terminal_in_foreground(terminal))
        terminal_enter_raw(terminal);
    if (terminal->guest)
        terminal->guest->resized(run);
    terminal_listen(terminal);
}

bool run_terminal_claim(struct run *run)
{
    struct run_terminal *terminal = run->terminal;
    if (!terminal || !terminal_in_foreground(terminal))
        return false;
    if (!terminal->claimed)
        run_cell_foreground(run);
    terminal->claimed = true;
    if (!terminal->raw)
        run_terminal_refresh(run);
    return true;
}

bool run_terminal_release(struct run *run)
{
    struct run_terminal *terminal = run->terminal;
    terminal_evict(run);
    if (terminal && terminal->output)
        terminal_catch_up(terminal);
    if (!terminal || !terminal->raw)
        return false;
    terminal_leave_raw(terminal);
    return true;
}

void run_terminal_close(struct run *run)
{
    terminal_evict(run);
    while (run->terminal && run->terminal->output && relay_output(run->terminal))
        continue;
    if (run->terminal && (run->cell->failed || run->cell->forced_status >= 0)) {
        cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
        screen_reset(&run->terminal->screen, &text);
        terminal_show(run->terminal, &text);
    }
    run_terminal_release(run);
    if (run->terminal && run->terminal->keys) {
        event_del(run->terminal->keys);
        event_del(run->terminal->room);
        event_del(run->terminal->look_again);
    }
}

static void finish(struct run *run)
{
    cleanup_free struct run_terminal *terminal = take_ptr(&run->terminal);
    if (!terminal)
        return;
    struct event *events[] = { terminal->keys, terminal->room, terminal->output,
                               terminal->look_again, terminal->regrow };
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        if (events[i])
            event_free(events[i]);
    buf_free(&terminal->typed);
    escapes_free(&terminal->escapes);
    screen_free(&terminal->screen);
    close_fd(&terminal->master_fd);
    close_fd(&terminal->user_fd);
}

const struct run_part terminal_part = { .prepare = prepare, .finish = finish };
