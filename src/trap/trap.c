/* Serves the system calls that the cell's seccomp filter hands to its first process. */
#include "trap/trap.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "trap/caller.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#define IOCTL_SET_FLAGS SECCOMP_IOW(4, __u64) /* Linux 6.6 */
#define FLAG_SYNC_WAKE_UP 1UL

enum {
    MAX_NUMBER = 512,
    MAX_POLLED = 16,
    MAX_PARKED = 4096,
    LONGEST_RETRY_MS = 50,
    SHORTEST_BURST_MS = 2,
    LONGEST_BURST_MS = 8,
    KERNEL_ERESTARTSYS = 512,
};

struct parked {
    struct trap trap;
    trap_retry *retry;
    void (*release)(void *);
    void *context;
    int64_t due_ms, delay_ms;
};

struct trap_loop {
    struct {
        trap_handler *call;
        void *context;
    } handlers[MAX_NUMBER];
    struct {
        trap_watcher *call;
        void *context;
    } watchers[MAX_POLLED];
    struct pollfd polled[MAX_POLLED]; /* the first is the listener */
    size_t polled_count;
    int listener_fd;
    struct parked *parked;
    size_t parked_count;
    struct {
        int timer_fd;
        bool running;
        long length_ms, calls; /* of the present one, or the last */
        int64_t ended_ms;
        int cpu; /* that this process is held on, or -1 */
        cpu_set_t free_cpus;
        void (*ended)(void *);
        void *context;
    } burst;
    void (*last)(void *);
    void *last_context;
    bool stopped, failed;
    struct error failure;
};

struct trap_loop *trap_loop_new(void)
{
    struct trap_loop *loop = xcalloc(1, sizeof *loop);
    loop->listener_fd = loop->burst.timer_fd = loop->burst.cpu = -1;
    loop->polled[loop->polled_count++].fd = -1;
    return loop;
}

void trap_on(struct trap_loop *loop, int number, trap_handler *handler, void *context)
{
    if (number < 0 || number >= MAX_NUMBER || loop->handlers[number].call)
        abort();
    loop->handlers[number].call = handler;
    loop->handlers[number].context = context;
}

void trap_watch(struct trap_loop *loop, int fd, trap_watcher *watcher, void *context)
{
    if (loop->polled_count == MAX_POLLED)
        abort();
    loop->watchers[loop->polled_count].call = watcher;
    loop->watchers[loop->polled_count].context = context;
    loop->polled[loop->polled_count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

void trap_at_end(struct trap_loop *loop, void (*last)(void *context), void *context)
{
    if (loop->last)
        abort();
    loop->last = last;
    loop->last_context = context;
}

void trap_listen(struct trap_loop *loop, int listener_fd)
{
    /* Only speed depends on this: caller and broker then take turns on one CPU. */
    (void)ioctl(listener_fd, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
    loop->listener_fd = listener_fd;
    loop->polled[0] = (struct pollfd){ .fd = listener_fd, .events = POLLIN };
}

void trap_stop(struct trap_loop *loop)
{
    loop->stopped = true;
}

void trap_abort(struct trap_loop *loop, const struct error *err)
{
    if (!loop->failed)
        loop->failure = *err;
    loop->failed = loop->stopped = true;
}

/* Returns false if the call is gone or answered. After any other failure its thread would wait for
 * ever, so the run ends. */
static bool request_about(const struct trap *trap, unsigned long request, const void *argument)
{
    if (TEMP_FAILURE_RETRY(ioctl(trap->loop->listener_fd, request, argument)) == 0)
        return true;
    if (errno != ENOENT && errno != EINPROGRESS) {
        struct error err;
        error_format(&err, errno, "cannot answer a system call");
        trap_abort(trap->loop, &err);
    }
    return false;
}

static void answer(const struct trap *trap, struct seccomp_notif_resp response)
{
    response.id = trap->id;
    request_about(trap, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void trap_return(const struct trap *trap, int64_t value)
{
    answer(trap, (struct seccomp_notif_resp){ .val = value });
}

void trap_fail(const struct trap *trap, int code)
{
    answer(trap, (struct seccomp_notif_resp){ .error = code > 0 ? -code : -EIO });
}

void trap_continue(const struct trap *trap)
{
    answer(trap, (struct seccomp_notif_resp){ .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}

static int end_burst(void *context, struct error *err)
{
    (void)err;
    struct trap_loop *loop = context;
    uint64_t expirations;
    if (read(loop->burst.timer_fd, &expirations, sizeof expirations) < 0)
        return 0;
    loop->burst.running = false;
    loop->burst.ended_ms = clock_now_ms();
    if (loop->burst.cpu >= 0)
        sched_setaffinity(0, sizeof loop->burst.free_cpus, &loop->burst.free_cpus);
    loop->burst.cpu = -1;
    if (loop->burst.ended)
        loop->burst.ended(loop->burst.context);
    return 0;
}

bool trap_burst(struct trap_loop *loop, void (*ended)(void *context), void *context)
{
    if (loop->burst.timer_fd < 0) {
        loop->burst.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
        if (loop->burst.timer_fd < 0)
            return false;
        trap_watch(loop, loop->burst.timer_fd, end_burst, loop);
    }
    loop->burst.ended = ended;
    loop->burst.context = context;
    if (!loop->burst.running) {
        /* Others wait for its end, so it grows only while the calls keep coming. */
        bool busy =
            loop->burst.calls > loop->burst.length_ms && clock_now_ms() - loop->burst.ended_ms <= 1;
        loop->burst.length_ms =
            busy ? MIN(2 * loop->burst.length_ms, LONGEST_BURST_MS) : SHORTEST_BURST_MS;
        loop->burst.calls = 0;
        const struct itimerspec length = { .it_value.tv_nsec = loop->burst.length_ms * 1000000 };
        loop->burst.running = timerfd_settime(loop->burst.timer_fd, 0, &length, NULL) == 0;
    }
    loop->burst.calls++;
    return loop->burst.running;
}

/* The caller has to wake up to take a descriptor, and then this process has to. The kernel would
 * send each to an idle CPU, which costs more than all the work: so both stay on this one, the
 * caller for this moment and this process for the burst. Returns whether `theirs` is to go back. */
static bool share_cpu(struct trap_loop *loop, pid_t tid, cpu_set_t *theirs)
{
    int cpu = loop->burst.cpu >= 0 ? loop->burst.cpu : sched_getcpu();
    cpu_set_t one;
    if (!loop->burst.running || cpu < 0 || cpu >= CPU_SETSIZE ||
        sched_getaffinity(tid, sizeof *theirs, theirs) < 0 || !CPU_ISSET((size_t)cpu, theirs))
        return false;
    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    if (loop->burst.cpu < 0 && sched_getaffinity(0, sizeof one, &loop->burst.free_cpus) == 0 &&
        sched_setaffinity(0, sizeof one, &one) == 0)
        loop->burst.cpu = cpu;
    return CPU_COUNT(theirs) > 1 && sched_setaffinity(tid, sizeof one, &one) == 0;
}

int trap_give_fd(const struct trap *trap, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd request = {
        .id = trap->id,
        .srcfd = (uint32_t)fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    cpu_set_t theirs;
    bool held = share_cpu(trap->loop, trap->tid, &theirs);
    int given = ioctl(trap->loop->listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
    int cause = errno;
    if (held)
        sched_setaffinity(trap->tid, sizeof theirs, &theirs);
    errno = cause;
    return given;
}

bool trap_is_waiting(const struct trap *trap)
{
    return request_about(trap, SECCOMP_IOCTL_NOTIF_ID_VALID, &trap->id);
}

void trap_park(const struct trap *trap, trap_retry *retry, void (*release)(void *context),
               void *context)
{
    struct trap_loop *loop = trap->loop;
    if (loop->parked_count < MAX_PARKED) {
        *ARRAY_PUSH(loop->parked, loop->parked_count) =
            (struct parked){ *trap, retry, release, context, clock_now_ms() + 1, 1 };
        return;
    }
    trap_fail(trap, EAGAIN);
    if (release)
        release(context);
}

static bool settle(const struct parked *call)
{
    if (!trap_is_waiting(&call->trap) || call->retry(call->context, &call->trap))
        return true;
    if (!caller_has_signal(&call->trap))
        return false;
    trap_fail(&call->trap, KERNEL_ERESTARTSYS);
    return true;
}

/* Returns how long the loop may sleep. */
static int retry_parked(struct trap_loop *loop)
{
    if (loop->parked_count == 0)
        return -1;
    int64_t now_ms = clock_now_ms();
    int64_t next_ms = now_ms + LONGEST_RETRY_MS;
    for (size_t i = 0; i < loop->parked_count;) {
        struct parked call = loop->parked[i];
        if (call.due_ms <= now_ms && settle(&call)) {
            loop->parked[i] = loop->parked[--loop->parked_count];
            if (call.release)
                call.release(call.context);
            continue;
        }
        if (call.due_ms <= now_ms) {
            call.delay_ms =
                call.delay_ms < LONGEST_RETRY_MS / 2 ? call.delay_ms * 2 : call.delay_ms;
            call.due_ms = now_ms + call.delay_ms;
        }
        next_ms = call.due_ms < next_ms ? call.due_ms : next_ms;
        loop->parked[i++] = call;
    }
    return (int)(next_ms - now_ms);
}

static int serve_one(struct trap_loop *loop, struct error *err)
{
    struct seccomp_notif request = { 0 };
    if (ioctl(loop->listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0) {
        bool withdrawn = errno == ENOENT || errno == EINTR;
        return withdrawn ? 0 : error_set(err, errno, "cannot receive a system call");
    }
    struct trap trap = {
        .loop = loop, .id = request.id, .tid = (pid_t)request.pid, .number = request.data.nr
    };
    for (size_t i = 0; i < ARRAY_SIZE(trap.args); i++)
        trap.args[i] = request.data.args[i];
    if (trap.number >= 0 && trap.number < MAX_NUMBER && loop->handlers[trap.number].call)
        loop->handlers[trap.number].call(loop->handlers[trap.number].context, &trap);
    else
        trap_fail(&trap, ENOSYS);
    return 0;
}

int trap_run(struct trap_loop *loop, struct error *err)
{
    while (!loop->stopped) {
        if (TEMP_FAILURE_RETRY(poll(loop->polled, loop->polled_count, retry_parked(loop))) < 0)
            return error_set(err, errno, "cannot wait for system calls");
        if (loop->polled[0].revents & POLLIN) {
            if (serve_one(loop, err) < 0)
                return -1;
        } else if (loop->polled[0].revents & POLLHUP) {
            loop->polled[0].fd = -1; /* nobody is left behind the filter */
        }
        for (size_t i = 1; i < loop->polled_count && !loop->stopped; i++)
            if (loop->polled[i].revents &&
                loop->watchers[i].call(loop->watchers[i].context, err) < 0)
                return -1;
    }
    if (loop->last && !loop->failed)
        loop->last(loop->last_context);
    if (loop->failed)
        *err = loop->failure;
    return loop->failed ? -1 : 0;
}
