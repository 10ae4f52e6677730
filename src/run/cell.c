/* The supervisor's hold on the cell: starting it, hearing from it, ending it. */
#include "run/cell.h"

#include "cell/container.h"
#include "cell/control.h"
#include "cell/diagnose.h"
#include "cell/target.h"
#include "record/record.h"
#include "run/door.h"
#include "run/home.h"
#include "run/terminal.h"
#include "run/tier.h"
#include "run/tier.h"

#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { GRACE_SECONDS = 2 };

static void kill_cell(struct run *run)
{
    if (run->cell_pid > 0)
        syscall(SYS_pidfd_send_signal, run->cell->process.pid_fd, SIGKILL, NULL, 0);
}

void run_fail(struct run *run, const struct error *err)
{
    struct run_cell *cell = run->cell;
    if (!cell->failed)
        cell->failure = *err;
    cell->failed = true;
    kill_cell(run);
}

static void on_grace_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct run *run = context;
    struct run_cell *cell = run->cell;
    if (run->tier->wind_up && !cell->winding_up &&
        event_add(cell->kill_timer, &(struct timeval){ TIER_WIND_UP_SECONDS, 0 }) == 0)
        run->tier->wind_up(run);
    else
        kill_cell(run);
    cell->winding_up = true;
}

void run_end(struct run *run, int status)
{
    struct run_cell *cell = run->cell;
    if (cell->forced_status >= 0 || cell->phase == CELL_ENDED)
        return;
    cell->forced_status = status;
    run_cell_signal(run, SIGTERM, true);
    run_cell_signal(run, SIGCONT, true);
    cell->kill_timer = evtimer_new(run->events, on_grace_over, run);
    if (!cell->kill_timer || event_add(cell->kill_timer, &(struct timeval){ GRACE_SECONDS, 0 }) < 0)
        kill_cell(run);
}

/* If the first process is gone, the end of its channel reports that. */
static void tell(struct run *run, enum control_to_cell type, const struct buf *body)
{
    if (run->cell->phase != CELL_ENDED &&
        channel_send(run->cell->process.control_fd, (uint8_t)type, body) < 0 && errno != EPIPE)
        kill_cell(run);
}

void run_cell_signal(struct run *run, int number, bool to_group)
{
    cleanup_buf struct buf body = BUF_INIT(2);
    buf_put_u8(&body, (uint8_t)number);
    buf_put_u8(&body, to_group);
    tell(run, CONTROL_SIGNAL, &body);
}

void run_cell_foreground(struct run *run)
{
    tell(run, CONTROL_FOREGROUND, NULL);
}

static int on_terminal(void *context, struct message *message, struct error *err)
{
    return run_terminal_adopt(context, take_fd(&message->fds[0]), err);
}

static int on_ready(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    if (run->cell->phase != CELL_BUILDING)
        return error_set(err, 0, "the cell reported ready twice");
    run->cell->phase = CELL_READY;
    return run_door_listen(run, take_fd(&message->fds[0]), err);
}

static int on_failed(void *context, struct message *message, struct error *err)
{
    const struct run *run = context;
    error_unpack(err, &message->body);
    if (run->cell->phase == CELL_BUILDING)
        diagnose_refusal(err);
    return -1;
}

static int on_stopped(void *context, struct message *message, struct error *err)
{
    uint8_t number;
    if (!cursor_get_u8(&message->body, &number))
        return error_set(err, 0, "malformed report of a stop");
    run_signals_mirror_stop(context, number);
    return 0;
}

static int on_nesting(void *context, struct message *message, struct error *err)
{
    (void)message, (void)err;
    run_record(context, &(struct record_event){
                            .kind = RECORD_RUN,
                            .decision = RECORD_DENY,
                            .target = "new namespaces",
                            .rule = "cells do not nest",
                            .hint = "switch the program's own sandbox off",
                        });
    return 0;
}

static int on_exited(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    uint32_t status;
    if (!cursor_get_u32(&message->body, &status))
        return error_set(err, 0, "malformed exit status");
    run->cell->wait_status = (int)status;
    run->cell->phase = CELL_ENDED;
    return 0;
}

void run_cell_listen(struct run *run)
{
    static const struct message_rule rules[] = {
        [CONTROL_TERMINAL] = { .fd_count = 1, .handle = on_terminal },
        [CONTROL_READY] = { .fd_count = 1, .handle = on_ready },
        [CONTROL_FAILED] = { .max_length = CHANNEL_MAX_BODY, .handle = on_failed },
        [CONTROL_STOPPED] = { .max_length = 1, .handle = on_stopped },
        [CONTROL_NESTING] = { .handle = on_nesting },
        [CONTROL_EXITED] = { .max_length = 4, .handle = on_exited },
    };
    struct run_cell *cell = run->cell;
    struct pollfd mail = { .fd = cell->process.control_fd, .events = POLLIN };
    while (cell->phase != CELL_ENDED && poll(&mail, 1, 0) > 0) {
        struct error err;
        int result = channel_dispatch(mail.fd, rules, ARRAY_SIZE(rules), run, &err);
        if (result == 0)
            error_set(&err, 0, "the cell's first process was killed, and the cell with it");
        if (result < 0 || (result == 0 && cell->forced_status < 0))
            run_fail(run, &err);
        if (result <= 0) {
            /* Its channel closes before the kernel has ended the others; reaping waits for that. */
            run_cell_reap(run);
            cell->phase = CELL_ENDED;
        }
    }
}

static void on_control(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    run_cell_listen(context);
}

int run_cell_open(struct run *run, struct error *err)
{
    struct run_cell *cell = run->cell;
    if (cell_launch(&cell->process, err) < 0)
        return diagnose_refusal(err);
    run->cell_pid = cell->process.pid;
    return 0;
}

int run_cell_move(struct run *run, struct container *container, struct error *err)
{
    struct cell *process = &run->cell->process;
    run_cell_reap(run);
    close_fd(&process->control_fd);
    close_fd(&process->pid_fd);
    int image_fd = container_launch(container, process, err);
    if (image_fd < 0)
        return diagnose_refusal(err);
    run->cell_pid = process->pid;
    return image_fd;
}

static int serve_while(struct run *run, enum cell_phase phase, struct error *err)
{
    struct run_cell *cell = run->cell;
    while (cell->phase == phase)
        if (event_base_loop(run->events, EVLOOP_ONCE) != 0)
            return error_set(err, errno, "cannot wait for the cell");
    if (cell->failed)
        *err = cell->failure;
    return cell->failed ? -1 : 0;
}

int run_cell_build(struct run *run, struct error *err)
{
    struct run_cell *cell = run->cell;
    /* A first process that has given up has left its reason in the channel. */
    if (cell_plan_send(&run->plan, cell->process.control_fd, err) < 0 && err->code != EPIPE &&
        err->code != ECONNRESET)
        return -1;
    cell->control_event =
        event_new(run->events, cell->process.control_fd, EV_READ | EV_PERSIST, on_control, run);
    if (!cell->control_event || event_add(cell->control_event, NULL) < 0)
        return error_set(err, errno, "cannot watch the cell");
    return serve_while(run, CELL_BUILDING, err);
}

int run_cell_execute(struct run *run, struct error *err)
{
    if (!run->cell->failed)
        tell(run, CONTROL_GO, NULL);
    return serve_while(run, CELL_READY, err);
}

void run_cell_reap(struct run *run)
{
    kill_cell(run);
    /* In a container it is not our child. */
    struct pollfd end = { .fd = run->cell->process.pid_fd, .events = POLLIN };
    if (run->cell_pid > 0 && TEMP_FAILURE_RETRY(poll(&end, 1, -1)) > 0)
        waitid(P_PIDFD, (id_t)end.fd, &(siginfo_t){ 0 }, WEXITED | WNOHANG);
    run->cell_pid = 0;
}

void run_cell_close(struct run *run)
{
    struct run_cell *cell = run->cell;
    if (cell->phase != CELL_ENDED)
        run_cell_reap(run);
    cell->phase = CELL_ENDED;
    if (cell->control_event)
        event_free(cell->control_event);
    if (cell->kill_timer)
        event_free(cell->kill_timer);
    close_fd(&cell->process.control_fd);
    close_fd(&cell->process.pid_fd);
}

int run_cell_bind(struct run *run, const char *source, const char *target, struct error *err)
{
    if (run->tier->check_mount && run->tier->check_mount(run, target, err) < 0)
        return -1;
    cleanup_free struct stat *status = xmalloc(sizeof *status);
    if (lstat(source, status) < 0)
        return error_set(err, errno, "cannot mount '%s' in the cell", target);
    run_home_note_mount(run, source, target);
    if (cell_bind(&run->cell->process, source, target, target_is_own(&run->plan, target), err) < 0)
        return -1;
    free(map_remove(&run->cell->bound, target));
    map_put(&run->cell->bound, target, take_ptr(&status));
    return 0;
}

int run_cell_unbind_file(struct run *run, const char *target, const struct stat *expected,
                         struct error *err)
{
    return cell_unbind(&run->cell->process, target, expected, err);
}

int run_cell_unbind(struct run *run, const char *target, struct error *err)
{
    const struct stat *expected = map_get(&run->cell->bound, target);
    if (!expected)
        return error_set(err, EINVAL, "cannot unmount '%s' in the cell", target);
    return run_cell_unbind_file(run, target, expected, err);
}
