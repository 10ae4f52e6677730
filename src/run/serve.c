/* Serves the channels from riegel's other processes on the supervisor's loop. */
#include "run/cell.h"

#include <event2/event.h>
#include <poll.h>

enum { BATCH = 64, BACKLOG = 4096 };

struct served {
    int fd;
    struct event *event;
    const char *peer;
    const struct message_rule *rules;
    size_t rule_count;
    bool over;
};

static void serve(struct run *run, size_t index, int most)
{
    struct pollfd mail = { .fd = run->cell->served[index].fd, .events = POLLIN };
    struct error err;
    int result = 1;
    while (result > 0 && most-- && !run->cell->served[index].over && poll(&mail, 1, 0) > 0) {
        const struct served *served = &run->cell->served[index];
        result = channel_dispatch(mail.fd, served->rules, served->rule_count, run, &err);
    }
    if (result > 0)
        return;
    struct served *served = &run->cell->served[index];
    served->over = true;
    event_del(served->event);
    if (result == 0) {
        /* The first process says how the cell ended before its channels close. */
        error_set(&err, 0, "%s has died, so the cell was ended", served->peer);
        run_cell_listen(run);
    }
    if (result < 0 || (run->cell->phase != CELL_ENDED && run->cell->forced_status < 0))
        run_fail(run, &err);
}

static void on_mail(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    for (size_t i = 0; i < run->cell->served_count; i++)
        if (run->cell->served[i].fd == fd)
            serve(run, i, BATCH);
}

int run_serve(struct run *run, int fd, const char *peer, const struct message_rule *rules,
              size_t rule_count, struct error *err)
{
    struct event *event = event_new(run->events, fd, EV_READ | EV_PERSIST, on_mail, run);
    if (!event) {
        close_fd(&fd);
        return error_set(err, 0, "cannot watch %s", peer);
    }
    *ARRAY_PUSH(run->cell->served, run->cell->served_count) =
        (struct served){ fd, event, peer, rules, rule_count, false };
    return event_add(event, NULL) < 0 ? error_set(err, errno, "cannot watch %s", peer) : 0;
}

void run_catch_up(struct run *run)
{
    for (size_t i = 0; i < run->cell->served_count; i++)
        serve(run, i, BACKLOG);
}

void run_serve_close(struct run *run)
{
    for (size_t i = 0; i < run->cell->served_count; i++) {
        event_free(run->cell->served[i].event);
        close_fd(&run->cell->served[i].fd);
    }
    free(take_ptr(&run->cell->served));
    run->cell->served_count = 0;
}
