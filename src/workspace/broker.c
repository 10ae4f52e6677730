/* Starts the write broker, and takes each call from its arrival to its answer. */
#include "workspace/broker.h"

#include "base/fs.h"
#include "workspace/broker/internal.h"

enum { MAX_ATTEMPTS = 16 };

static void end_turn(void *context)
{
    struct broker *broker = context;
    turn_end(broker->lock_fd);
    broker->turn = TURN_NONE;
    broker->turns++;
}

/* A shared turn is kept for the rest of the burst. */
static int attempt(struct call *call, int (*handler)(struct call *call))
{
    struct broker *broker = call->broker;
    enum turn wanted = call->exclusive ? TURN_ALONE : TURN_SHARED;
    if (broker->turn != wanted) {
        broker->turns++;
        broker->turn = TURN_NONE;
        if (turn_take(broker->lock_fd, wanted) < 0)
            return -errno;
        broker->turn = wanted;
    }
    bool lasts = trap_burst(broker->loop, end_turn, broker) && wanted == TURN_SHARED;
    int result = handler(call);
    carry_put_back(call);
    if (!lasts)
        end_turn(broker);
    return result;
}

static int settle_gated(struct call *call)
{
    content_settle(call);
    return 0;
}

static void settle(void *context)
{
    struct call call = { .broker = context, .exclusive = true };
    if (call.broker->unsettled.count)
        attempt(&call, settle_gated);
}

/* Returns false if the call has to wait. */
static bool try_call(void *context, const struct trap *trap)
{
    struct call call = { .broker = context, .trap = trap, .result_fd = -1 };
    int result = host_greet(call.broker) < 0 ? -EIO : CALL_AGAIN;
    settle(context);
    for (int attempts = 0; result == CALL_AGAIN && attempts < MAX_ATTEMPTS; attempts++)
        result = attempt(&call, calls_perform);

    if (result == CALL_WAIT || result == CALL_AGAIN)
        return false;
    if (result == CALL_CONTINUE && !call.never_ours)
        trap_continue(trap);
    else if (result != 0)
        trap_fail(trap, result == CALL_CONTINUE ? EPERM : -result);
    else if (call.result_fd >= 0)
        trap_return_fd(trap, take_fd(&call.result_fd), call.close_on_exec);
    else
        trap_return(trap, 0);
    close_fd(&call.result_fd);
    return true;
}

static void on_call(void *context, const struct trap *trap)
{
    if (!try_call(context, trap))
        trap_park(trap, try_call, NULL, context);
}

int broker_start(const struct service_start *start, struct error *err)
{
    /* There is one broker, and it lasts as long as the process. */
    static struct broker broker;
    broker.channel_fd = service_take(start, WIRE_CHANNEL);
    if (broker.channel_fd < 0)
        return 0;
    broker.loop = start->loop;
    broker.roots[JOURNAL_WORKSPACE].fd = service_take(start, WIRE_WORKSPACE);
    broker.roots[JOURNAL_GIT].fd = service_take(start, WIRE_GIT);
    cleanup_fd int journal_fd = service_take(start, WIRE_JOURNAL);
    cleanup_fd int held_fd = service_take(start, WIRE_HELD);

    const int writable[] = { broker.roots[JOURNAL_WORKSPACE].fd, journal_fd, held_fd,
                             broker.roots[JOURNAL_GIT].fd };
    size_t count = ARRAY_SIZE(writable) - (broker.roots[JOURNAL_GIT].fd < 0 ? 1 : 0);
    for (size_t i = 0; i < count; i++)
        if (landlock_allow(start->domain, writable[i], LANDLOCK_READ | LANDLOCK_WRITE, err) < 0)
            return error_wrap(err, "cannot start the write broker");
    broker.journal = journal_open(take_fd(&journal_fd));

    for (int number = 0; number < CALLS_MAX_NUMBER; number++)
        if (calls_knows(number))
            trap_on(start->loop, number, on_call, &broker);
    trap_at_end(start->loop, settle, &broker);
    return 0;
}
