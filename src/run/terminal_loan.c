/* Lends the user's terminal to riegel itself, and gives it back to the cell. */
#include "run/terminal_state.h"

#include "base/text.h"
#include "run/cell.h"
#include "run/watch.h"

#include <fcntl.h>
#include <signal.h>

enum {
    REGROW_AFTER_OUTPUT_MS = 100,
    REGROW_AT_LAST_MS = 2000,
    USUAL_ROWS = 24,
    USUAL_COLUMNS = 80
};

static bool can_lend(const struct run *run)
{
    const struct run_terminal *terminal = run->terminal;
    return terminal && terminal->output && !terminal->guest && run->cell->phase == CELL_READY &&
           (fcntl(terminal->user_fd, F_GETFL) & O_ACCMODE) == O_RDWR &&
           terminal_in_foreground(terminal) && (terminal->raw || terminal_is_undisturbed(terminal));
}

static void show_change(const struct run_terminal *terminal,
                        void (*change)(const struct screen *, struct buf *))
{
    cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
    change(&terminal->screen, &text);
    terminal_show(terminal, &text);
}

bool run_terminal_lend(struct run *run, const struct terminal_guest *guest)
{
    if (!can_lend(run))
        return false;
    struct run_terminal *terminal = run->terminal;
    terminal_catch_up(terminal);
    terminal_enter_raw(terminal);
    if (!terminal->raw)
        return false;
    terminal->guest = guest;
    event_del(terminal->output);
    show_change(terminal, screen_enter);
    terminal_listen(terminal);
    return true;
}

static void on_regrow(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct run_terminal *terminal = context;
    terminal->shrunk = false;
    terminal_pass_size(terminal, 0);
}

void terminal_note_output(struct run_terminal *terminal)
{
    if (terminal->shrunk)
        watch_for(terminal->regrow, REGROW_AFTER_OUTPUT_MS);
    terminal->shrunk = false;
}

static bool has_two_screens(void)
{
    const char *name = getenv("TERM");
    return !name || !(starts_with(name, "linux") || starts_with(name, "vt"));
}

/* Most programs draw everything anew only if the size has really changed, so where the screen was
 * lost it shrinks until they have noticed. Elsewhere that would only repeat their scrollback. */
static void make_cell_redraw(struct run *run)
{
    struct run_terminal *terminal = run->terminal;
    if (!terminal->screen.alternate && has_two_screens()) {
        run_cell_signal(run, SIGWINCH, true);
        return;
    }
    if (!terminal->regrow)
        terminal->regrow = watch_new(run, -1, 0, on_regrow, terminal);
    terminal_pass_size(terminal, 1);
    terminal->shrunk = true;
    watch_for(terminal->regrow, REGROW_AT_LAST_MS);
}

void run_terminal_take_back(struct run *run)
{
    struct run_terminal *terminal = run->terminal;
    if (!terminal || !take_ptr(&terminal->guest))
        return;
    show_change(terminal, screen_leave);
    if (!terminal->claimed)
        terminal_leave_raw(terminal);
    event_add(terminal->output, NULL);
    terminal_catch_up(terminal);
    make_cell_redraw(run);
    terminal_listen(terminal);
}

void terminal_evict(struct run *run)
{
    const struct terminal_guest *guest = run->terminal ? run->terminal->guest : NULL;
    run_terminal_take_back(run);
    if (guest)
        guest->evicted(run);
}

void run_terminal_show(struct run *run, const struct buf *text)
{
    terminal_show(run->terminal, text);
}

struct winsize run_terminal_size(const struct run *run)
{
    struct winsize size;
    if (ioctl(run->terminal->user_fd, TIOCGWINSZ, &size) < 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){ .ws_row = USUAL_ROWS, .ws_col = USUAL_COLUMNS };
    return size;
}
