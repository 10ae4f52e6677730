/* Signals, for a process that stands in for another. */
#include "base/signals.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

uint64_t signals_ignored(void)
{
    uint64_t ignored = 0;
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= signal_bit(number);
    }
    return ignored;
}

void signals_ignore(uint64_t bits)
{
    for (int number = 1; number < NSIG; number++)
        if (bits & signal_bit(number))
            signal(number, SIG_IGN);
}

int signals_watch(const int *numbers, size_t count)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < count; i++)
        sigaddset(&signals, numbers[i]);
    if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
        return -1;
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void signals_send_unblocked(pid_t target, int number)
{
    sigset_t one;
    sigset_t before;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, &before);
    kill(target, number);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void signals_die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signals_send_unblocked(getpid(), number);
}

void signals_send_to_job(pid_t command, int terminal_fd, int number, bool to_group)
{
    /* Never ourselves: the terminal is ours while the command is in the background. */
    pid_t group = terminal_fd < 0 ? 0 : tcgetpgrp(terminal_fd);
    if (group <= 1 || group == getpgrp())
        group = command;
    kill(to_group ? -group : command, number);
    if (number == SIGCONT && group != command)
        kill(command, number);
}
