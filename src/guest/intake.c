/* The relay's reading of all that a guest says. */
#include "guest/intake.h"

#include "base/channel.h"

#include <signal.h>
#include <sys/wait.h>

static int enter(struct intake *intake, enum guest_phase phase)
{
    intake->phase = phase;
    intake->changed(intake);
    return 0;
}

static int on_hello(struct intake *intake, struct cursor body, struct error *err)
{
    uint32_t version;
    if (!cursor_get_u32(&body, &version) || version != WIRE_VERSION)
        return error_set(err, 0, "the guest runs another version of riegel");
    return enter(intake, GUEST_STARTING);
}

static int on_started(struct intake *intake, struct cursor body, struct error *err)
{
    (void)body, (void)err;
    return enter(intake, GUEST_RUNNING);
}

static int on_failed(struct intake *intake, struct cursor body, struct error *err)
{
    (void)intake;
    return error_unpack(err, &body);
}

static bool stops(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static int on_stopped(struct intake *intake, struct cursor body, struct error *err)
{
    uint8_t number;
    if (!cursor_get_u8(&body, &number) || !stops(number))
        return error_set(err, 0, "malformed report of a stop");
    intake->stopped(number);
    return 0;
}

static int on_exited(struct intake *intake, struct cursor body, struct error *err)
{
    uint32_t word = 0;
    bool whole = cursor_get_u32(&body, &word) && word <= UINT16_MAX;
    int status = (int)word;
    if (!whole || !(WIFEXITED(status) ||
                    (WIFSIGNALED(status) && WTERMSIG(status) < NSIG && !stops(WTERMSIG(status)))))
        return error_set(err, 0, "malformed exit status");
    intake->wait_status = status;
    return enter(intake, GUEST_EXITED);
}

static int on_query(struct intake *intake, struct cursor body, struct error *err)
{
    (void)err;
    outlet_query(intake->outlet, body);
    return 0;
}

#define IN(phase) (1U << (phase))
/* The command's own traffic can be ahead of the word that it runs, and behind that of its end. */
#define TRAFFIC (IN(GUEST_STARTING) | IN(GUEST_RUNNING) | IN(GUEST_EXITED))

static const struct {
    unsigned phases;
    int (*handle)(struct intake *intake, struct cursor body, struct error *err);
} rules[WIRE_TYPES] = {
    [WIRE_HELLO] = { IN(GUEST_BOOTING), on_hello },
    [WIRE_STARTED] = { IN(GUEST_STARTING), on_started },
    [WIRE_FAILED] = { IN(GUEST_BOOTING) | IN(GUEST_STARTING), on_failed },
    [WIRE_STOPPED] = { IN(GUEST_RUNNING), on_stopped },
    [WIRE_EXITED] = { IN(GUEST_RUNNING), on_exited },
    [WIRE_QUERY] = { TRAFFIC, on_query },
};

static int on_message(void *context, enum wire_type type, struct cursor body, struct error *err)
{
    struct intake *intake = context;
    if (!(rules[type].phases & IN(intake->phase)))
        return error_set(err, 0, "frame %u came out of turn", type);
    return rules[type].handle(intake, body, err);
}

static int on_opened(void *context, uint32_t id, enum wire_stream kind, struct cursor details,
                     struct error *err)
{
    const struct intake *intake = context;
    if (!(TRAFFIC & IN(intake->phase)) || (kind != STREAM_CONNECT && kind != STREAM_DOOR))
        return error_set(err, 0, "a guest cannot open a stream of kind %u now", kind);
    if (kind == STREAM_CONNECT)
        return outlet_connect(intake->outlet, id, details, err);
    dialler_start(intake->dialler, id, &(struct dial_target){ .dial = intake->dial_door });
    return 0;
}

static void on_ended(void *context, const struct error *err)
{
    struct intake *intake = context;
    intake->closed = !err;
    if (err)
        intake->failure = *err;
    else
        error_set(&intake->failure, 0, "it ended before %s",
                  intake->phase == GUEST_RUNNING  ? "the command did"
                  : intake->phase == GUEST_EXITED ? "the command's output did"
                                                  : "the command started");
    enter(intake, GUEST_FAILED);
}

const struct mux_handlers intake_handlers = { on_opened, on_message, on_ended };
