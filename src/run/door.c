/* The supervisor's side of the door, and the latest denials for `riegel why`. */
#include "run/door.h"

#include "base/text.h"
#include "record/event.h"

#include <event2/event.h>
#include <sys/socket.h>

enum { MAX_CALLERS = 64, REQUEST_SECONDS = 10, MAX_DENIALS = 20, DENIAL_TEXT = 400 };

struct denial {
    uint64_t sequence, count;
    const char *kind;
    char target[DENIAL_TEXT], rule[DENIAL_TEXT], hint[DENIAL_TEXT];
};

struct run_door {
    struct event *listener;
    struct event *callers[MAX_CALLERS]; /* connected, with the request still to come */
    door_handler *handlers[DOOR_REQUESTS];
    struct denial denials[MAX_DENIALS]; /* oldest first */
    size_t denial_count;
    uint64_t sequence;
};

void run_door_on(struct run *run, enum door_request request, door_handler *handler)
{
    run->door->handlers[request] = handler;
}

void run_door_reply(int fd, const struct buf *body)
{
    if (channel_send(fd, DOOR_OK, body) < 0)
        shutdown(fd, SHUT_RDWR);
}

void run_door_refuse(int fd, const struct error *err)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    error_pack(err, &body);
    if (channel_send(fd, DOOR_ERROR, &body) < 0)
        shutdown(fd, SHUT_RDWR);
}

void run_door_note_denial(struct run *run, const struct record_event *event)
{
    struct run_door *door = run->door;
    if (!door)
        return;
    struct denial latest = { .sequence = ++door->sequence,
                             .count = event->count ? event->count : 1,
                             .kind = record_kind_name(event->kind) };
    text_copy(latest.target, DENIAL_TEXT, event->target ? event->target : "");
    text_copy(latest.rule, DENIAL_TEXT, event->rule ? event->rule : "");
    text_copy(latest.hint, DENIAL_TEXT, event->hint ? event->hint : "");

    size_t gone = door->denial_count == MAX_DENIALS ? 0 : door->denial_count;
    for (size_t i = 0; i < door->denial_count; i++) {
        if (door->denials[i].kind == latest.kind && streq(door->denials[i].target, latest.target)) {
            latest.count += door->denials[i].count;
            gone = i;
        }
    }
    if (gone == door->denial_count)
        door->denial_count++;
    memmove(&door->denials[gone], &door->denials[gone + 1],
            (door->denial_count - gone - 1) * sizeof latest);
    door->denials[door->denial_count - 1] = latest;
}

static void on_why(struct run *run, int fd, struct cursor body)
{
    cleanup_fd int caller_fd = fd;
    cleanup_buf struct buf reply = BUF_INIT(CHANNEL_MAX_BODY);
    uint64_t after;
    if (!cursor_get_u64(&body, &after))
        return;
    run_catch_up(run);
    for (size_t i = 0; i < run->door->denial_count; i++) {
        const struct denial *denial = &run->door->denials[i];
        if (denial->sequence <= after)
            continue;
        buf_put_u64(&reply, denial->sequence);
        buf_put_u64(&reply, denial->count);
        buf_put_string(&reply, denial->kind);
        buf_put_string(&reply, denial->target);
        buf_put_string(&reply, denial->rule);
        buf_put_string(&reply, denial->hint);
    }
    run_door_reply(caller_fd, &reply);
}

static void on_request(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct run_door *door = run->door;
    cleanup_fd int caller_fd = fd;
    for (size_t i = 0; i < MAX_CALLERS; i++)
        if (door->callers[i] && event_get_fd(door->callers[i]) == fd)
            event_free(take_ptr(&door->callers[i]));
    event_add(door->listener, NULL);

    /* Plain recv: the kernel discards any descriptors that the cell has attached. */
    uint8_t request[1 + CHANNEL_MAX_BODY];
    ssize_t got = what & EV_READ ? recv(fd, request, sizeof request, MSG_TRUNC) : 0;
    if (got <= 0 || (size_t)got > sizeof request)
        return;
    if (request[0] < DOOR_REQUESTS && door->handlers[request[0]]) {
        door->handlers[request[0]](run, take_fd(&caller_fd),
                                   cursor_of(request + 1, (size_t)got - 1));
        return;
    }
    struct error err;
    error_set(&err, 0, "this run does not take that request");
    run_door_refuse(fd, &err);
}

static void on_knock(evutil_socket_t listen_fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    struct run_door *door = run->door;
    size_t slot = 0;
    while (slot < MAX_CALLERS && door->callers[slot])
        slot++;
    if (slot == MAX_CALLERS) {
        event_del(door->listener); /* the others wait in the backlog */
        return;
    }
    cleanup_fd int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    door->callers[slot] = fd < 0 ? NULL : event_new(run->events, fd, EV_READ, on_request, run);
    if (door->callers[slot]) {
        take_fd(&fd);
        event_add(door->callers[slot], &(struct timeval){ REQUEST_SECONDS, 0 });
    }
}

int run_door_listen(struct run *run, int listen_fd, struct error *err)
{
    run->door->listener = event_new(run->events, listen_fd, EV_READ | EV_PERSIST, on_knock, run);
    if (!run->door->listener)
        close_fd(&listen_fd);
    if (!run->door->listener || event_add(run->door->listener, NULL) < 0)
        return error_set(err, errno, "cannot listen to the cell");
    return 0;
}

static int begin(struct run *run, struct error *err)
{
    (void)err;
    run->door = xcalloc(1, sizeof *run->door);
    run_door_on(run, DOOR_WHY, on_why);
    return 0;
}

static void hang_up(struct event *event)
{
    if (event) {
        int fd = event_get_fd(event);
        event_free(event);
        close_fd(&fd);
    }
}

static void finish(struct run *run)
{
    cleanup_free struct run_door *door = take_ptr(&run->door);
    if (!door)
        return;
    hang_up(door->listener);
    for (size_t i = 0; i < MAX_CALLERS; i++)
        hang_up(door->callers[i]);
}

const struct run_part door_part = { .begin = begin, .finish = finish };
