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

/* A turn is kept for the rest of the burst. */
static int attempt(struct call *call, int (*handler)(struct call *call))
{
    struct broker *broker = call->broker;
    enum turn wanted = call->exclusive ? TURN_ALONE : TURN_SHARED;
    if (broker->turn < wanted) {
        broker->turns++;
        broker->turn = TURN_NONE;
        if (turn_take(broker->lock_fd, wanted) < 0)
            return -errno;
        broker->turn = wanted;
    }
    bool lasts = trap_burst(broker->loop, end_turn, broker);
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

static void finish(void *context)
{
    struct broker *broker = context;
    settle(broker);
    authors_save(&broker->authors, broker->journal_fd);
}

/* The kernel makes no file for a process that has no descriptor left. One that stayed here would
 * fail the next attempt with O_EXCL, or pass for a lock. */
static void hand_over(struct call *call)
{
    int given = trap_give_fd(call->trap, call->result_fd, call->close_on_exec);
    int cause = errno;
    authors_note_given(&call->broker->authors, call->trap->tid, given);
    /* A copy that lingered here would keep locks held, and make exec fail with ETXTBSY. */
    close_fd(&call->result_fd);
    if (given < 0 && cause == EMFILE && call->made)
        attempt(call, open_take_back);
    if (given < 0)
        trap_fail(call->trap, cause);
    else
        trap_return(call->trap, given);
}

/* Returns false if the call has to wait. */
static bool try_call(void *context, const struct trap *trap)
{
    struct call call = { .broker = context, .trap = trap, .result_fd = -1 };
    int result = host_greet(call.broker) < 0 ? -EIO : CALL_AGAIN;
    settle(context);
    call.broker->caller = trap->tid;
    for (int attempts = 0; result == CALL_AGAIN && attempts < MAX_ATTEMPTS; attempts++)
        result = attempt(&call, calls_perform);

    if (result == CALL_WAIT || result == CALL_AGAIN)
        return false;
    if (result == CALL_CONTINUE && !call.never_ours)
        trap_continue(trap);
    else if (result != 0)
        trap_fail(trap, result == CALL_CONTINUE ? EPERM : -result);
    else if (call.result_fd >= 0)
        hand_over(&call);
    else
        trap_return(trap, 0);
    close_fd(&call.result_fd);
    free(call.made);
    return true;
}

static void on_call(void *context, const struct trap *trap)
{
    if (!try_call(context, trap))
        trap_park(trap, try_call, NULL, context);
}

static int open_root(struct broker *broker, const struct service_start *start,
                     enum journal_root root, int host_fd, struct error *err)
{
    const char *path = broker->roots[root].path;
    broker->roots[root].host_fd = host_fd;
    broker->roots[root].view_fd = fs_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (broker->roots[root].view_fd < 0)
        return error_set(err, errno, "cannot open '%s'", path);
    if (file_is_on_writable_mount(broker->roots[root].view_fd))
        return error_set(err, 0, "'%s' is not mounted read-only", path);
    return landlock_allow(start->domain, host_fd, LANDLOCK_READ | LANDLOCK_WRITE, err);
}

static int open_roots(struct broker *broker, const struct service_start *start, struct error *err)
{
    cleanup_message struct message roots;
    if (channel_receive(broker->channel_fd, &roots) <= 0 || roots.type != WIRE_ROOTS ||
        !cursor_dup_string(&roots.body, &broker->roots[JOURNAL_WORKSPACE].path) ||
        !cursor_dup_string(&roots.body, &broker->git_dir))
        return error_set(err, 0, "the supervisor did not name the workspace");
    if (!*broker->git_dir)
        free(take_ptr(&broker->git_dir));
    if (open_root(broker, start, JOURNAL_WORKSPACE, service_take(start, WIRE_WORKSPACE), err) < 0)
        return -1;
    int git_fd = service_take(start, WIRE_GIT);
    if (git_fd < 0)
        return 0;
    broker->roots[JOURNAL_GIT].path = broker->git_dir;
    return open_root(broker, start, JOURNAL_GIT, git_fd, err);
}

int broker_start(const struct service_start *start, struct error *err)
{
    /* There is one broker, and it lasts as long as the process. */
    static struct broker broker;
    broker.channel_fd = service_take(start, WIRE_CHANNEL);
    if (broker.channel_fd < 0)
        return 0;
    broker.loop = start->loop;
    cleanup_fd int journal_fd = service_take(start, WIRE_JOURNAL);
    cleanup_fd int held_fd = service_take(start, WIRE_HELD);
    if (open_roots(&broker, start, err) < 0 ||
        landlock_allow(start->domain, journal_fd, LANDLOCK_READ | LANDLOCK_WRITE, err) < 0 ||
        landlock_allow(start->domain, held_fd, LANDLOCK_READ | LANDLOCK_WRITE, err) < 0)
        return error_wrap(err, "cannot start the write broker");
    broker.journal_fd = take_fd(&journal_fd);
    broker.journal = journal_open(broker.journal_fd);
    broker.mask = (mode_t)-1;
    authors_start(&broker.authors);

    for (int number = 0; number < CALLS_MAX_NUMBER; number++)
        if (calls_knows(number))
            trap_on(start->loop, number, on_call, &broker);
    trap_at_end(start->loop, finish, &broker);
    return 0;
}
