/* Many streams over one, each with its own back-pressure. */
#include "guest/mux.h"

#include "base/map.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <sys/socket.h>

enum {
    /* Streams are read only while less than this waits for the channel. The other frames are
     * small, so only a peer that sends and never reads can reach the second limit. */
    OUTPUT_PAUSE = 256 << 10,
    OUTPUT_MAX = WIRE_MAX_START + (4 << 20),
    INPUT_CHUNK = 128 << 10,
    /* A message counts with its length, so that small ones cannot take more than the window. */
    PACKET_HEADER = sizeof(uint16_t),
};

struct stream {
    struct mux *mux;
    uint32_t id;
    int fd; /* -1 until attached */
    bool packets;
    struct event *readable, *writable;
    struct evbuffer *received;
    ssize_t (*writer)(void *context, struct cursor bytes); /* or NULL */
    void *writer_context;
    size_t may_send, may_receive, delivered;
    bool read_all, received_all, wrote_all;
    bool draining; /* an empty descriptor counts as its end */
    bool broken;   /* the stream ends with a reset */
};

struct mux {
    struct event_base *events;
    int in_fd, out_fd;
    struct event *readable, *writable;
    struct buf input;
    struct evbuffer *output;
    struct map streams; /* id -> struct stream */
    uint32_t next_id;
    bool paused, ended;
    const struct mux_handlers *handlers;
    void *context;
};

static void *made(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

static void end(struct mux *mux, const struct error *err)
{
    if (mux->ended)
        return;
    mux->ended = true;
    event_del(mux->readable);
    event_del(mux->writable);
    mux->handlers->ended(mux->context, err);
}

static void put_frame(struct mux *mux, enum wire_type type, uint32_t id, struct cursor body)
{
    if (mux->ended)
        return;
    cleanup_buf struct buf header = BUF_INIT(WIRE_HEADER_SIZE);
    buf_put_u8(&header, (uint8_t)type);
    buf_put_u32(&header, id);
    buf_put_u16(&header, (uint16_t)body.left);
    if (body.left > WIRE_MAX_BODY || evbuffer_add(mux->output, header.data, header.length) < 0 ||
        evbuffer_add(mux->output, body.at, body.left) < 0)
        abort();
    event_add(mux->writable, NULL);
}

void mux_send(struct mux *mux, enum wire_type type, const struct buf *body)
{
    put_frame(mux, type, 0, body ? buf_cursor(body) : cursor_of("", 0));
}

static void reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
}

static void stream_free(void *pointer)
{
    struct stream *stream = pointer;
    if (stream->fd >= 0) {
        event_free(stream->readable);
        event_free(stream->writable);
        /* A reply that broke off must not look whole. */
        if (stream->broken || !stream->wrote_all)
            reset_on_close(stream->fd);
        close(stream->fd);
    }
    evbuffer_free(stream->received);
    free(stream);
}

static struct stream *find(const struct mux *mux, uint32_t id)
{
    const struct map_entry *entry = map_find(&mux->streams, &id, sizeof id);
    return entry ? entry->value : NULL;
}

static void forget(struct stream *stream)
{
    stream_free(map_erase(&stream->mux->streams, &stream->id, sizeof stream->id));
}

static void abandon(struct stream *stream)
{
    put_frame(stream->mux, WIRE_RESET, stream->id, cursor_of("", 0));
    stream->broken = true;
    forget(stream);
}

static bool has_room(const struct stream *stream)
{
    return stream->may_send >= (stream->packets ? WIRE_MAX_BODY + PACKET_HEADER : 1);
}

/* Watches for what the stream can do next, or frees it. */
static void settle(struct stream *stream)
{
    if (stream->fd < 0)
        return;
    bool pending = evbuffer_get_length(stream->received) > 0;
    if (stream->received_all && !pending && !stream->wrote_all) {
        stream->wrote_all = true;
        if (!stream->broken)
            shutdown(stream->fd, SHUT_WR);
    }
    if (stream->read_all && stream->wrote_all) {
        forget(stream);
        return;
    }
    if (pending)
        event_add(stream->writable, NULL);
    else
        event_del(stream->writable);
    if (stream->read_all || stream->mux->paused || !has_room(stream))
        event_del(stream->readable);
    else if (event_add(stream->readable, NULL) == 0 && stream->draining)
        event_active(stream->readable, EV_READ, 0);
}

static void on_stream_readable(int fd, short what, void *context)
{
    (void)what;
    struct stream *stream = context;
    struct mux *mux = stream->mux;
    if (evbuffer_get_length(mux->output) >= OUTPUT_PAUSE) {
        mux->paused = true;
        event_del(stream->readable);
        return;
    }
    uint8_t bytes[WIRE_MAX_BODY];
    ssize_t got =
        read(fd, bytes, stream->may_send < sizeof bytes ? stream->may_send : sizeof bytes);
    if (got < 0 && (errno == EINTR || (errno == EAGAIN && !stream->draining)))
        return;
    if (got > 0) {
        stream->may_send -= (size_t)got + (stream->packets ? PACKET_HEADER : 0);
        put_frame(mux, WIRE_DATA, stream->id, cursor_of(bytes, (size_t)got));
    } else if (stream->broken || (got < 0 && errno != EAGAIN && errno != EIO)) {
        abandon(stream);
        return;
    } else {
        stream->read_all = true;
        put_frame(mux, WIRE_END, stream->id, cursor_of("", 0));
    }
    settle(stream);
}

static ssize_t write_packet(struct stream *stream)
{
    uint16_t length = 0;
    evbuffer_copyout(stream->received, &length, sizeof length);
    size_t whole = (size_t)length + PACKET_HEADER;
    const uint8_t *bytes = made(evbuffer_pullup(stream->received, (ssize_t)whole));
    if (write(stream->fd, bytes + PACKET_HEADER, length) < 0)
        return -1;
    evbuffer_drain(stream->received, whole);
    return (ssize_t)whole;
}

static ssize_t write_bytes(struct stream *stream)
{
    if (!stream->writer)
        return evbuffer_write(stream->received, stream->fd);
    size_t length = evbuffer_get_contiguous_space(stream->received);
    const uint8_t *bytes = made(evbuffer_pullup(stream->received, (ssize_t)length));
    ssize_t done = stream->writer(stream->writer_context, cursor_of(bytes, length));
    if (done > 0)
        evbuffer_drain(stream->received, (size_t)done);
    return done;
}

static void on_stream_writable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct stream *stream = context;
    ssize_t done = stream->packets ? write_packet(stream) : write_bytes(stream);
    if (done < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (done < 0 && stream->read_all) {
        abandon(stream);
        return;
    }
    if (done < 0) {
        /* A server that refuses an upload may have said why: pass that on first. */
        stream->broken = stream->draining = stream->wrote_all = true;
        evbuffer_drain(stream->received, evbuffer_get_length(stream->received));
    } else if ((stream->delivered += (size_t)done) >= WIRE_WINDOW / 4) {
        cleanup_buf struct buf credit = BUF_INIT(sizeof(uint32_t));
        buf_put_u32(&credit, (uint32_t)stream->delivered);
        put_frame(stream->mux, WIRE_CREDIT, stream->id, buf_cursor(&credit));
        stream->may_receive += stream->delivered;
        stream->delivered = 0;
    }
    settle(stream);
}

static struct stream *stream_new(struct mux *mux, uint32_t id, enum wire_stream kind)
{
    struct stream *stream = xmalloc(sizeof *stream);
    *stream = (struct stream){ .mux = mux,
                               .id = id,
                               .fd = -1,
                               .packets = kind == STREAM_DOOR,
                               .received = made(evbuffer_new()),
                               .may_send = WIRE_WINDOW,
                               .may_receive = WIRE_WINDOW };
    map_insert(&mux->streams, &id, sizeof id)->value = stream;
    return stream;
}

void mux_attach(struct mux *mux, uint32_t id, int fd, unsigned flags)
{
    struct stream *stream = find(mux, id);
    if (!stream || stream->fd >= 0) {
        close_fd(&fd);
        return;
    }
    if (fd < 0) {
        abandon(stream);
        return;
    }
    stream->fd = fd;
    stream->readable =
        made(event_new(mux->events, fd, EV_READ | EV_PERSIST, on_stream_readable, stream));
    stream->writable =
        made(event_new(mux->events, fd, EV_WRITE | EV_PERSIST, on_stream_writable, stream));
    stream->read_all |= !(flags & MUX_READS);
    if (!(flags & MUX_WRITES)) {
        stream->wrote_all = true;
        evbuffer_drain(stream->received, evbuffer_get_length(stream->received));
    }
    settle(stream);
}

uint32_t mux_open(struct mux *mux, enum wire_stream kind, const struct buf *details, int fd,
                  unsigned flags)
{
    if (mux->streams.count >= WIRE_MAX_STREAMS) {
        reset_on_close(fd);
        close(fd);
        return 0;
    }
    do
        mux->next_id += 2;
    while (mux->next_id == 0 || find(mux, mux->next_id));
    uint32_t id = mux->next_id;
    cleanup_buf struct buf body = BUF_INIT(WIRE_MAX_BODY);
    buf_put_u8(&body, (uint8_t)kind);
    if (details)
        buf_put(&body, details->data, details->length);
    put_frame(mux, WIRE_OPEN, id, buf_cursor(&body));
    stream_new(mux, id, kind);
    mux_attach(mux, id, fd, flags);
    return id;
}

void mux_divert(struct mux *mux, uint32_t id, ssize_t (*writer)(void *context, struct cursor bytes),
                void *context)
{
    struct stream *stream = find(mux, id);
    if (stream) {
        stream->writer = writer;
        stream->writer_context = context;
    }
}

void mux_drain(struct mux *mux, uint32_t id)
{
    struct stream *stream = find(mux, id);
    if (stream) {
        stream->draining = true;
        settle(stream);
    }
}

static int take_open(struct mux *mux, uint32_t id, struct cursor body, struct error *err)
{
    uint8_t kind;
    if (id == 0 || id % 2 == mux->next_id % 2 || find(mux, id) || !cursor_get_u8(&body, &kind))
        return error_set(err, 0, "stream %u cannot be opened", id);
    if (mux->streams.count >= WIRE_MAX_STREAMS) {
        put_frame(mux, WIRE_RESET, id, cursor_of("", 0));
        return 0;
    }
    stream_new(mux, id, kind);
    return mux->handlers->opened(mux->context, id, kind, body, err);
}

static bool take_data(struct stream *stream, struct cursor body)
{
    uint16_t length = (uint16_t)body.left;
    size_t cost = body.left + (stream->packets ? PACKET_HEADER : 0);
    if (length == 0 || cost > stream->may_receive || stream->received_all)
        return false;
    stream->may_receive -= cost;
    return stream->wrote_all ||
           ((!stream->packets || evbuffer_add(stream->received, &length, sizeof length) == 0) &&
            evbuffer_add(stream->received, body.at, body.left) == 0);
}

static bool take_credit(struct stream *stream, struct cursor body)
{
    uint32_t credit;
    if (!cursor_get_u32(&body, &credit) || credit > WIRE_WINDOW - stream->may_send)
        return false;
    stream->may_send += credit;
    return true;
}

static int take_frame(struct mux *mux, uint8_t type, uint32_t id, struct cursor body,
                      struct error *err)
{
    if (type == 0 || type >= WIRE_TYPES)
        return error_set(err, 0, "unknown frame %u", type);
    if (type > WIRE_CREDIT)
        return mux->handlers->message(mux->context, type, body, err);
    if (type == WIRE_OPEN)
        return take_open(mux, id, body, err);
    /* The frame may have crossed our own end of the stream. */
    struct stream *stream = find(mux, id);
    if (!stream)
        return 0;
    if ((type == WIRE_DATA && !take_data(stream, body)) ||
        (type == WIRE_CREDIT && !take_credit(stream, body)))
        return error_set(err, 0, "stream %u broke its window", id);
    stream->received_all |= type == WIRE_END || type == WIRE_RESET;
    if (type == WIRE_RESET)
        stream->broken = stream->read_all = true;
    settle(stream);
    return 0;
}

static int take_frames(struct mux *mux, struct error *err)
{
    struct cursor in = buf_cursor(&mux->input);
    size_t left = in.left;
    uint8_t type;
    uint32_t id;
    uint16_t length;
    for (struct cursor body; cursor_get_u8(&in, &type) && cursor_get_u32(&in, &id) &&
                             cursor_get_u16(&in, &length) && cursor_get_part(&in, length, &body);
         left = in.left)
        if (take_frame(mux, type, id, body, err) < 0)
            return -1;
    buf_drop(&mux->input, mux->input.length - left);
    if (evbuffer_get_length(mux->output) > OUTPUT_MAX)
        return error_set(err, 0, "the peer sends, but does not read");
    return 0;
}

static void on_channel_readable(int fd, short what, void *context)
{
    (void)what;
    struct mux *mux = context;
    struct error err;
    size_t before = mux->input.length;
    ssize_t got = read(fd, made(buf_extend(&mux->input, INPUT_CHUNK)), INPUT_CHUNK);
    buf_truncate(&mux->input, before + (got > 0 ? (size_t)got : 0));
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        end(mux, NULL);
    else if (take_frames(mux, &err) < 0)
        end(mux, &err);
}

static void on_channel_writable(int fd, short what, void *context)
{
    (void)what;
    struct mux *mux = context;
    /* A peer that has gone may have left last words: reading reports the end. */
    if (evbuffer_write(mux->output, fd) < 0 && errno != EAGAIN && errno != EINTR)
        evbuffer_drain(mux->output, evbuffer_get_length(mux->output));
    size_t waiting = evbuffer_get_length(mux->output);
    if (waiting == 0)
        event_del(mux->writable);
    if (!mux->paused || waiting >= OUTPUT_PAUSE / 2)
        return;
    mux->paused = false;
    /* Only the reading changes here, so no stream is freed. */
    MAP_FOREACH (entry, &mux->streams)
        settle(entry->value);
}

struct mux *mux_new(struct event_base *events, int in_fd, int out_fd, bool is_guest,
                    const struct mux_handlers *handlers, void *context)
{
    struct mux *mux = xmalloc(sizeof *mux);
    *mux = (struct mux){
        .events = events,
        .in_fd = in_fd,
        .out_fd = out_fd,
        .readable = made(event_new(events, in_fd, EV_READ | EV_PERSIST, on_channel_readable, mux)),
        .writable =
            made(event_new(events, out_fd, EV_WRITE | EV_PERSIST, on_channel_writable, mux)),
        .input = BUF_INIT(WIRE_HEADER_SIZE + WIRE_MAX_BODY + INPUT_CHUNK),
        .output = made(evbuffer_new()),
        .next_id = is_guest,
        .handlers = handlers,
        .context = context,
    };
    evutil_make_socket_nonblocking(in_fd);
    evutil_make_socket_nonblocking(out_fd);
    event_add(mux->readable, NULL);
    return mux;
}

void mux_free(struct mux *mux)
{
    map_free_with(&mux->streams, stream_free);
    event_free(mux->readable);
    event_free(mux->writable);
    if (mux->out_fd != mux->in_fd)
        close(mux->out_fd);
    close(mux->in_fd);
    buf_free(&mux->input);
    evbuffer_free(mux->output);
    free(mux);
}
