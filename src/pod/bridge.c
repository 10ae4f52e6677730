/* Carries channels over a line: a thread sends for each, and the caller's delivers. */
#include "pod/bridge.h"

#include "base/fs.h"
#include "base/landlock.h"
#include "gateway/wire.h"
#include "pod/roles.h"
#include "policy/policy.h"

#include <sys/socket.h>

struct lane {
    struct bridge *bridge;
    uint8_t number;
};

/* The only descriptors in these channels are memory files, so their content will do. */
static int send_message(const struct lane *lane, const struct message *message, struct error *err)
{
    struct line *line = lane->bridge->line;
    cleanup_buf struct buf body = BUF_INIT(POD_MAX_BODY);
    buf_put_u8(&body, lane->number);
    if (!message)
        return line_send(line, POD_CLOSED, &body, err);
    buf_put_u8(&body, message->type);
    buf_put_u8(&body, message->fd_count > 0);
    buf_put(&body, message->body.at, message->body.left);
    if (message->fd_count && (lseek(message->fds[0], 0, SEEK_SET) < 0 ||
                              line_put_data(line, message->fds[0], false, NULL, err) != 0))
        return -1;
    return line_send(line, POD_MESSAGE, &body, err);
}

static void *serve_lane(void *context)
{
    const struct lane *lane = context;
    struct bridge *bridge = lane->bridge;
    for (bool open = true; open;) {
        struct error err;
        cleanup_message struct message message;
        open = channel_receive(bridge->fds[lane->number], &message) > 0;
        if (open && lane->number == LANE_SUPERVISOR && bridge->intercept &&
            bridge->intercept(bridge, &message))
            continue;
        pthread_mutex_lock(&bridge->sending);
        /* A message that is lost may be an event or a revocation: the run must not go on. */
        if (send_message(lane, open ? &message : NULL, &err) < 0)
            _exit(POD_EXIT_FAILED);
        pthread_mutex_unlock(&bridge->sending);
    }
    return NULL;
}

static int deliver(const struct bridge *bridge, int fd, struct cursor in, struct buf *file,
                   struct error *err)
{
    uint8_t type;
    uint8_t has_file;
    if (!cursor_get_u8(&in, &type) || !cursor_get_u8(&in, &has_file) || file->overflow ||
        (has_file && !bridge->takes_files))
        return line_malformed(err);
    cleanup_fd int file_fd = has_file ? fs_memory_file("file", buf_text(file), file->length) : -1;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put(&body, in.at, in.left);
    buf_reset(file);
    if (channel_send_fds(fd, type, &body, &file_fd, has_file != 0) < 0 && errno != EPIPE &&
        errno != ECONNRESET)
        return error_set(err, errno, "cannot pass a message on");
    return 0;
}

int bridge_run(struct bridge *bridge, struct error *err)
{
    static struct lane lanes[BRIDGE_LANES];
    pthread_mutex_init(&bridge->sending, NULL);
    for (size_t i = 0; i < BRIDGE_LANES; i++) {
        pthread_t thread;
        lanes[i] = (struct lane){ bridge, (uint8_t)i };
        if ((errno = pthread_create(&thread, NULL, serve_lane, &lanes[i])))
            return error_set(err, errno, "cannot start a thread");
    }
    cleanup_buf struct buf file = BUF_INIT(POLICY_MAX_PACKED);
    struct cursor body;
    for (int type; (type = line_receive(bridge->line, &body, err)) >= 0;) {
        uint8_t lane;
        if (type == POD_DATA && bridge->takes_files)
            buf_put(&file, body.at, body.left);
        else if ((type != POD_MESSAGE && type != POD_CLOSED) || !cursor_get_u8(&body, &lane) ||
                 lane >= BRIDGE_LANES)
            return line_malformed(err);
        else if (type == POD_CLOSED)
            shutdown(bridge->fds[lane], SHUT_WR);
        else if (deliver(bridge, bridge->fds[lane], body, &file, err) < 0)
            return -1;
    }
    return -1;
}

int bridge_main(char **words, struct error *err)
{
    (void)words;
    static struct line line;
    static struct bridge bridge = { .line = &line };
    line = line_of(BRIDGE_FD_LINE, BRIDGE_FD_LINE, -1);
    for (int i = 0; i < BRIDGE_LANES; i++)
        bridge.fds[i] = BRIDGE_FD_LANES + i;
    struct landlock domain;
    if (landlock_begin(&domain, true, err) < 0 || landlock_enter(&domain, err) < 0)
        return -1;
    bridge_run(&bridge, err);
    error_wrap(err, "in its Pod");
    cleanup_buf struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
    error_pack(err, &report);
    return channel_send(bridge.fds[LANE_SUPERVISOR], GATEWAY_FAILED, &report);
}
