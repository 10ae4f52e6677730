/* Frames over the streams of `kubectl exec`. */
#include "pod/line.h"

#include "base/channel.h"
#include "base/fs.h"

#include <poll.h>
#include <sys/socket.h>

enum { HEADER_SIZE = 5, CHUNK = 128 << 10, ROOM = HEADER_SIZE + POD_MAX_BODY + CHUNK };

struct line line_of(int in_fd, int out_fd, int timeout_ms)
{
    return (struct line){ in_fd, out_fd, timeout_ms, -1, BUF_INIT(ROOM), BUF_INIT(ROOM), 0 };
}

void line_free(struct line *line)
{
    buf_free(&line->input);
    buf_free(&line->output);
}

int line_malformed(struct error *err)
{
    return error_set(err, 0, "malformed frame");
}

static int flush(struct line *line, struct error *err)
{
    int result = fs_write_fd(line->out_fd, line->output.data, line->output.length);
    buf_reset(&line->output);
    return result < 0 ? error_set(err, errno, "the connection has ended") : 0;
}

int line_put(struct line *line, enum pod_frame type, const struct buf *body, struct error *err)
{
    struct cursor bytes = body ? buf_cursor(body) : cursor_of("", 0);
    if (bytes.left > POD_MAX_BODY || (body && body->overflow))
        return error_set(err, EMSGSIZE, "cannot send a frame");
    buf_put_u8(&line->output, (uint8_t)type);
    buf_put_blob(&line->output, bytes.at, bytes.left);
    return line->output.length > CHUNK ? flush(line, err) : 0;
}

int line_send(struct line *line, enum pod_frame type, const struct buf *body, struct error *err)
{
    return line_put(line, type, body, err) < 0 ? -1 : flush(line, err);
}

int line_put_data(struct line *line, int fd, bool promptly, uint64_t *budget, struct error *err)
{
    uint8_t bytes[POD_MAX_BODY];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes))) != 0;) {
        if (got < 0)
            return 1;
        const struct buf body = { .data = bytes, .length = (size_t)got };
        if (budget && *budget < body.length) {
            errno = EFBIG;
            return 1;
        }
        if (budget)
            *budget -= body.length;
        if ((promptly ? line_send : line_put)(line, POD_DATA, &body, err) < 0)
            return -1;
    }
    return 0;
}

static int fill(struct line *line, struct error *err)
{
    buf_drop(&line->input, line->taken);
    line->taken = 0;
    struct pollfd waits[] = { { line->in_fd, POLLIN, 0 }, { line->interrupt_fd, POLLIN, 0 } };
    if (line->timeout_ms >= 0 &&
        TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), line->timeout_ms)) == 0)
        return error_set(err, 0, "nothing has come for %d seconds", line->timeout_ms / 1000);
    if (waits[1].revents)
        return error_set(err, 0, "the start was interrupted");
    size_t before = line->input.length;
    uint8_t *room = buf_extend(&line->input, CHUNK);
    ssize_t got = room ? TEMP_FAILURE_RETRY(read(line->in_fd, room, CHUNK)) : 0;
    buf_truncate(&line->input, before + (got > 0 ? (size_t)got : 0));
    return got > 0 ? 0 : error_set(err, 0, "the connection has ended");
}

int line_receive(struct line *line, struct cursor *body, struct error *err)
{
    for (;;) {
        struct cursor in = buf_cursor(&line->input);
        uint8_t type = 0;
        uint32_t length = 0;
        if (cursor_get_part(&in, line->taken, NULL) && cursor_get_u8(&in, &type) &&
            cursor_get_u32(&in, &length) && length <= POD_MAX_BODY &&
            cursor_get_part(&in, length, body)) {
            line->taken = line->input.length - in.left;
            return type == POD_FAILED ? error_unpack(err, body) : type;
        }
        if (length > POD_MAX_BODY)
            return line_malformed(err);
        if (fill(line, err) < 0)
            return -1;
    }
}

int line_expect(struct line *line, enum pod_frame type, struct cursor *body, struct error *err)
{
    int got = line_receive(line, body, err);
    return got < 0 ? -1 : got == (int)type ? 0 : line_malformed(err);
}

int line_to_socket(struct line *line, int fd, struct error *err)
{
    struct cursor body;
    int type;
    /* What comes after the reader has gone is dropped. */
    for (bool heard = true; (type = line_receive(line, &body, err)) == POD_DATA;)
        heard = heard && fs_write_fd(fd, body.at, body.left) == 0;
    shutdown(fd, SHUT_WR);
    return type < 0 ? -1 : type == POD_END ? 0 : line_malformed(err);
}

int line_from_socket(struct line *line, int fd, struct error *err)
{
    return line_put_data(line, fd, true, NULL, err) < 0 ? -1 : line_send(line, POD_END, NULL, err);
}
