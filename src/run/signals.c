/* Makes riegel and the command one process, as far as signals and job control can tell. */
#include "base/signals.h"
#include "run/cell.h"
#include "run/terminal.h"

#include <event2/event.h>
#include <sys/signalfd.h>

static const int watched[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                               SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };

static struct event *signal_event;
static sigset_t former_mask;

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        int number = (int)info.ssi_signo;
        if (number == SIGWINCH || number == SIGCONT)
            run_terminal_refresh(run);
        run->cell->stop_requested |= number == SIGTSTP;
        /* What the terminal sends is meant for the whole job. */
        if (number != SIGWINCH && number != SIGCONT)
            run_cell_signal(run, number, info.ssi_code == SI_KERNEL || number == SIGTSTP);
    }
}

int run_signals_start(struct run *run, struct error *err)
{
    sigprocmask(SIG_BLOCK, NULL, &former_mask);
    cleanup_fd int fd = signals_watch(watched, ARRAY_SIZE(watched));
    signal_event = fd < 0 ? NULL : event_new(run->events, fd, EV_READ | EV_PERSIST, on_signal, run);
    if (!signal_event)
        return error_set(err, errno, "cannot watch for signals");
    take_fd(&fd);
    if (event_add(signal_event, NULL) < 0)
        return error_set(err, errno, "cannot watch for signals");
    return 0;
}

void run_signals_stop(void)
{
    if (!signal_event)
        return;
    /* What came too late for the command must not cut the run's last steps short. */
    cleanup_fd int fd = event_get_fd(signal_event);
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;)
        continue;
    event_free(take_ptr(&signal_event));
    sigprocmask(SIG_SETMASK, &former_mask, NULL);
}

void run_signals_mirror_stop(struct run *run, int number)
{
    bool wants_terminal = number == SIGTTIN || number == SIGTTOU;
    if (wants_terminal && run_terminal_claim(run)) {
        run_cell_signal(run, SIGCONT, true);
        return;
    }
    /* With nobody there to continue it, a command must not stop its own supervisor. */
    bool requested = run->cell->stop_requested;
    run->cell->stop_requested = false;
    if (!requested && !run_terminal_exists(run))
        return;
    /* A raw terminal has passed Ctrl-Z to us as a byte, so the rest of the job knows nothing. */
    bool whole_job = !requested && run_terminal_release(run);
    run_terminal_release(run);
    signals_send_unblocked(whole_job ? 0 : getpid(), wants_terminal ? number : SIGTSTP);
    run_terminal_refresh(run);
    /* Where no shell could continue us the stop is discarded; trying again would only spin. */
    if (!wants_terminal || run_terminal_claim(run))
        run_cell_signal(run, SIGCONT, true);
}
