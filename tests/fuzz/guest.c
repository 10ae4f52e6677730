/* All that a guest can send to the relay. */
#include "guest/intake.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { ROUNDS = 8 };

/* Every other port refuses; the rest have something to say, and then hang up. */
static int dial(uint32_t address, uint16_t port)
{
    int ends[2];
    if (port & 1 ||
        socketpair(AF_UNIX, (address ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_NONBLOCK, 0, ends) < 0)
        return -1;
    (void)!write(ends[1], "hello", 5);
    close(ends[1]);
    return ends[0];
}

static void changed(struct intake *intake)
{
    int status = intake->wait_status;
    if (intake->phase == GUEST_EXITED && !WIFEXITED(status) && !WIFSIGNALED(status))
        abort();
}

/* A guest must not be able to have the relay raise a signal of its choice. */
static void stopped(int number)
{
    if (number != SIGSTOP && number != SIGTSTP && number != SIGTTIN && number != SIGTTOU)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int channel[2];
    int resolver[2];
    int output[2];
    signal(SIGPIPE, SIG_IGN);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, channel) < 0 ||
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, resolver) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, output) < 0)
        abort();
    struct event_base *events = event_base_new();
    struct intake intake = { .dial_door = dial, .changed = changed, .stopped = stopped };
    intake.mux = mux_new(events, channel[0], channel[0], false, &intake_handlers, &intake);
    intake.outlet = outlet_new(events, intake.mux, resolver[0], dial);
    intake.dialler = dialler_new(events, intake.mux);
    mux_open(intake.mux, STREAM_TERMINAL, NULL, output[0], MUX_BOTH);
    (void)!write(output[1], "keys", 4);

    for (size_t round = 0, done = 0; round < ROUNDS; round++) {
        ssize_t sent = write(channel[1], data + done, (size - done) / (round < ROUNDS / 2 ? 2 : 1));
        done += sent > 0 ? (size_t)sent : 0;
        event_base_loop(events, EVLOOP_NONBLOCK);
        while (dialler_is_busy(intake.dialler) || outlet_is_dialling(intake.outlet))
            event_base_loop(events, EVLOOP_ONCE);
    }
    dialler_free(intake.dialler);
    outlet_free(intake.outlet);
    mux_free(intake.mux);
    event_base_free(events);
    close(channel[1]);
    close(resolver[1]);
    close(output[1]);
    return 0;
}
