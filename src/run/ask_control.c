/* Serves `riegel approve`, `riegel grant` and `riegel stop`; run/remote.h has the requests. */
#include "run/ask_state.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "run/cell.h"
#include "run/remote.h"
#include "run/watch.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

enum { MAX_CALLERS = 16, REQUEST_MS = 10 * 1000 };

struct run_control {
    struct event *listener, *callers[MAX_CALLERS];
};

static int on_list(struct run *run, struct cursor body, struct buf *reply, struct error *err)
{
    (void)body, (void)err;
    cleanup_json json_t *list = json_array();
    for (const struct question *open; (open = ask_open_question(run, json_array_size(list)));)
        if (json_array_append_new(list, question_to_json(open)) < 0)
            break;
    cleanup_free char *text = json_dumps(list, JSON_COMPACT);
    buf_put_text(reply, text ? text : "[]");
    return 0;
}

static int on_answer(struct run *run, struct cursor body, struct buf *reply, struct error *err)
{
    (void)reply;
    char id[QUESTION_ID_LENGTH + 1];
    uint8_t choice;
    if (!cursor_get_string(&body, id, sizeof id) || !cursor_get_u8(&body, &choice))
        return error_set(err, 0, "malformed answer");
    return ask_choose(run, id, choice, err);
}

static int on_stop(struct run *run, struct cursor body, struct buf *reply, struct error *err)
{
    (void)body, (void)reply, (void)err;
    run_record(run, &(struct record_event){ .kind = RECORD_RUN,
                                            .decision = RECORD_NOTE,
                                            .target = "stop",
                                            .detail = "ended by 'riegel stop'" });
    run_end(run, 128 + SIGTERM);
    ask_deny_all(run, "the run is being stopped");
    return 0;
}

static int handle(struct run *run, const struct message *request, struct buf *reply,
                  struct error *err)
{
    static int (*const handlers[REMOTE_REQUESTS])(struct run *, struct cursor, struct buf *,
                                                  struct error *) = {
        [REMOTE_LIST] = on_list,
        [REMOTE_ANSWER] = on_answer,
        [REMOTE_GRANT] = grants_give,
        [REMOTE_STOP] = on_stop,
    };
    if (request->type >= REMOTE_REQUESTS || !handlers[request->type])
        return error_set(err, 0, "the riegel of that run does not know this request");
    return handlers[request->type](run, request->body, reply, err);
}

static void serve(struct run *run, int fd)
{
    cleanup_message struct message request;
    if (channel_receive(fd, &request) <= 0)
        return;
    /* A caller that gave up on a suspended run has told its user that nothing happened. */
    if (request.type != REMOTE_STOP && poll(&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, 0) != 0)
        return;
    struct error err;
    cleanup_buf struct buf reply = BUF_INIT(SIZE_MAX);
    if (handle(run, &request, &reply, &err) < 0) {
        buf_reset(&reply);
        error_pack(&err, &reply);
        (void)!channel_send(fd, REMOTE_ERROR, &reply);
        return;
    }
    cleanup_fd int reply_fd = fs_memory_file("reply", buf_text(&reply), reply.length);
    (void)!channel_send_fds(fd, REMOTE_OK, NULL, &reply_fd, 1);
}

static void on_request(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct run_control *control = run->asks->control;
    if (what & EV_READ)
        serve(run, fd);
    for (size_t i = 0; i < MAX_CALLERS; i++)
        if (control->callers[i] && event_get_fd(control->callers[i]) == fd)
            watch_close(&control->callers[i]);
    event_add(control->listener, NULL);
}

/* The cell's first process makes all of the cell's connections. */
static bool is_the_user(const struct run *run, int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0) && peer.pid != run->cell_pid;
}

static void on_knock(evutil_socket_t listen_fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    struct run_control *control = run->asks->control;
    size_t slot = 0;
    while (slot < MAX_CALLERS && control->callers[slot])
        slot++;
    if (slot == MAX_CALLERS) {
        event_del(control->listener); /* the others wait in the backlog */
        return;
    }
    cleanup_fd int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 || !is_the_user(run, fd))
        return;
    control->callers[slot] = watch_new(run, take_fd(&fd), EV_READ, on_request, run);
    watch_for(control->callers[slot], REQUEST_MS);
}

/* The socket guards nothing, so a state folder that cannot hold one does not stop the run. */
void control_listen(struct run *run)
{
    const struct sockaddr_un address = remote_address(record_fd(run->record));
    cleanup_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        struct error err;
        error_set(&err, errno, "'riegel approve', 'grant' and 'stop' cannot reach this run");
        error_print(&err);
        return;
    }
    run->asks->control = xcalloc(1, sizeof *run->asks->control);
    run->asks->control->listener =
        watch_new(run, take_fd(&fd), EV_READ | EV_PERSIST, on_knock, run);
}

void control_open(struct run *run)
{
    if (run->asks->control)
        event_add(run->asks->control->listener, NULL);
}

void control_free(struct run *run)
{
    cleanup_free struct run_control *control = take_ptr(&run->asks->control);
    if (!control)
        return;
    unlinkat(record_fd(run->record), REMOTE_SOCKET, 0);
    watch_close(&control->listener);
    for (size_t i = 0; i < MAX_CALLERS; i++)
        watch_close(&control->callers[i]);
}
