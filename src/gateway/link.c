/* One TCP connection, with or without TLS, as a pair of buffers. */
#include "gateway/link.h"

#include "gateway/gateway.h"
#include "gateway/tally.h"
#include "gateway/tls.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

enum {
    RECORD_SIZE = 16 * 1024,
    RECORD_OVERHEAD = 32,
    MAX_READ = 16 * (RECORD_SIZE + RECORD_OVERHEAD),
    MIN_READ = 4 * 1024,
    READ_BUDGET = 4 << 20, /* shared by all links */
    KERNEL_UNSENT = 256 * 1024,
    MANY_LINKS = 128,
    LINGER_MS = 5000,
    LAST_WORDS_MS = 3600 * 1000, /* for a reader that has paused */
};

static size_t link_count, cell_link_count;

/* Returns what recv does, but 0 for nothing yet; an end or an error is noted in the link. */
static size_t receive(struct link *link, void *out, size_t size)
{
    ssize_t got = recv(link->fd, out, size, 0);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        link->read_error = errno;
    link->eof |= got == 0;
    if (got > 0 && link->meter)
        link->meter->received += (uint64_t)got;
    return got > 0 ? (size_t)got : 0;
}

/* OpenSSL is given no socket: it reads from one batch of received bytes and writes to
 * `sealed`, so that many records cost one system call. */
static int bio_read(BIO *bio, char *out, size_t size, size_t *done)
{
    struct link *link = BIO_get_data(bio);
    *done = size < link->unopened.left ? size : link->unopened.left;
    /* Finish a record that the batch has cut: half of one would hold 17 KiB while the link rests.
     */
    if (!*done || !cursor_get(&link->unopened, out, *done))
        *done = size == SSL3_RT_HEADER_LENGTH || link->read_error ? 0 : receive(link, out, size);
    BIO_clear_retry_flags(bio);
    if (!*done)
        BIO_set_retry_read(bio);
    return *done > 0;
}

static int bio_write(BIO *bio, const char *data, size_t length, size_t *done)
{
    struct link *link = BIO_get_data(bio);
    *done = length;
    link_send(link);
    return evbuffer_add(link->sealed, data, length) == 0;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *bio_new(struct link *link)
{
    static BIO_METHOD *method;
    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "link"))) {
        BIO_meth_set_read_ex(method, bio_read);
        BIO_meth_set_write_ex(method, bio_write);
        BIO_meth_set_ctrl(method, bio_control);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (!bio)
        abort();
    BIO_set_data(bio, link);
    BIO_set_init(bio, 1);
    return bio;
}

static struct evbuffer *wire_output(const struct link *link)
{
    return link->ssl ? link->sealed : link->out;
}

static void fail(struct link *link, const char *why)
{
    /* A TLS alert tells the peer why. */
    if (link->ssl)
        evbuffer_write(link->sealed, link->fd);
    link->ops->broken(link->owner, why);
    link_close(link);
}

static void set_reading(struct link *link, bool reading)
{
    if (reading && !link->reading)
        gateway_watch(link->readable);
    if (!reading && link->reading)
        event_del(link->readable);
    link->reading = reading;
}

/* Decrypts all of `bytes`. Returns NULL, or why the connection is broken. */
static const char *open_records(struct link *link, struct cursor bytes)
{
    static uint8_t plain[RECORD_SIZE];
    link->unopened = bytes;
    for (;;) {
        /* Small records are copied, so that they do not each hold a large block. */
        struct evbuffer_iovec space = { plain, sizeof plain };
        bool in_place = link->unopened.left > RECORD_SIZE &&
                        evbuffer_reserve_space(link->in, RECORD_SIZE, &space, 1) == 1;
        if (!SSL_read_ex(link->ssl, space.iov_base, RECORD_SIZE, &space.iov_len))
            break;
        if (in_place)
            evbuffer_commit_space(link->in, &space, 1);
        else
            evbuffer_add(link->in, plain, space.iov_len);
        if (!link->unopened.left && !SSL_pending(link->ssl))
            return NULL;
    }
    link->unopened = cursor_of(NULL, 0);
    int error = SSL_get_error(link->ssl, 0);
    link->eof |= error == SSL_ERROR_ZERO_RETURN;
    return error == SSL_ERROR_WANT_READ || link->eof ? NULL : tls_failure(link->ssl);
}

/* A session ticket makes OpenSSL set up a 16 KiB write buffer, which it keeps until the next write:
 * for a download, to the end. Only between records: within one, OpenSSL before 3.0.14 would free a
 * buffer that it still uses. */
static void release_buffers(const struct link *link)
{
    if (link->established && !SSL_has_pending(link->ssl) && SSL_is_init_finished(link->ssl) &&
        strcmp(SSL_rstate_string(link->ssl), "RH") == 0)
        SSL_free_buffers(link->ssl);
}

static void take_input(struct link *link, struct cursor bytes)
{
    const char *failure = NULL;
    if (link->ssl && !link->eof && !link->read_error)
        failure = open_records(link, bytes);
    else if (!link->ssl)
        evbuffer_add(link->in, bytes.at, bytes.left);
    /* Remembered, since OpenSSL counts a half-read session ticket as a handshake again. */
    if (link_is_handshaking(link))
        link->established = SSL_is_init_finished(link->ssl) || evbuffer_get_length(link->in);
    if (!failure)
        release_buffers(link);
    if (!failure && link->read_error)
        failure = strerror(link->read_error);
    if (link->eof)
        set_reading(link, false);
    if (!failure || evbuffer_get_length(link->in))
        link->ops->input(link->owner);
    if (!failure && link->eof && link->unwritable)
        failure = strerror(EPIPE);
    if (failure && !link->closed)
        fail(link, failure);
}

static void on_readable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    static uint8_t batch[MAX_READ];
    struct link *link = context;
    if (link->ops->wants_input && !link_is_handshaking(link) &&
        !link->ops->wants_input(link->owner)) {
        set_reading(link, false);
        return;
    }
    size_t share = READ_BUDGET / link_count;
    size_t got = receive(link, batch,
                         share > MAX_READ   ? MAX_READ
                         : share < MIN_READ ? MIN_READ
                                            : share);
    if (got || link->eof || link->read_error)
        take_input(link, cursor_of(batch, got));
    /* Small messages wait for the round's end and leave together. Bulk data goes on at once, or a
     * round over a thousand links would hold all of theirs. */
    if (got >= MIN_READ / 2)
        later_run_all();
}

static const char *seal_records(struct link *link)
{
    size_t left = evbuffer_get_length(link->out);
    if (left > RECORD_SIZE && left <= 2 * MAX_READ)
        evbuffer_expand(link->sealed, left + (left / RECORD_SIZE + 1) * RECORD_OVERHEAD);
    for (size_t done = 0; left && evbuffer_get_length(link->sealed) < 2 * MAX_READ; left -= done) {
        static uint8_t gathered[RECORD_SIZE];
        size_t size = left < RECORD_SIZE ? left : RECORD_SIZE;
        const void *data = gathered;
        if (evbuffer_get_contiguous_space(link->out) >= size)
            data = evbuffer_pullup(link->out, (ev_ssize_t)size);
        else
            evbuffer_copyout(link->out, gathered, size);
        if (!SSL_write_ex(link->ssl, data, size, &done))
            return tls_failure(link->ssl);
        evbuffer_drain(link->out, done);
    }
    return NULL;
}

/* Returns NULL if all is sent or `blocked` is set, else why the connection is broken. */
static const char *send_output(struct link *link)
{
    struct evbuffer *output = wire_output(link);
    /* Among many links, take more only once the kernel has room for it: a reader that stands still
     * then leaves nothing waiting here. */
    bool await_room =
        link_count > MANY_LINKS && !link->ending && evbuffer_get_length(link->out) >= MIN_READ / 2;
    for (;;) {
        const char *failure = link->ssl && !link_is_handshaking(link) ? seal_records(link) : NULL;
        if (failure || !evbuffer_get_length(output))
            return failure;
        int sent = evbuffer_write(output, link->fd);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return strerror(errno);
        if (sent > 0 && link->meter)
            link->meter->sent += (uint64_t)sent;
        if (evbuffer_get_length(output) || (await_room && !evbuffer_get_length(link->out))) {
            link->blocked = true;
            gateway_watch(link->writable);
            return NULL;
        }
    }
}

static void destroy(struct link *link)
{
    SSL_free(link->ssl);
    evbuffer_free(link->in);
    evbuffer_free(link->out);
    evbuffer_free(link->sealed);
    free(link);
}

static void flush(struct later *later)
{
    struct link *link = CONTAINER_OF(later, struct link, flush);
    if (link->closed) {
        destroy(link);
        return;
    }
    if (link->blocked || link->unwritable || link->ended)
        return;
    const char *failure = send_output(link);
    if (!failure && !link->blocked && link->ending && link->ssl && !link->abrupt &&
        !link_is_handshaking(link) && !(SSL_get_shutdown(link->ssl) & SSL_SENT_SHUTDOWN)) {
        SSL_shutdown(link->ssl);
        ERR_clear_error();
        failure = send_output(link);
    }
    if (failure && link->reads_past_write_error && !link->eof) {
        link->unwritable = true;
    } else if (failure) {
        fail(link, failure);
    } else if (!link->blocked) {
        link->ended = link->ending;
        if (link->ended && !link->abrupt)
            shutdown(link->fd, SHUT_WR);
        if (link->ops->drained)
            link->ops->drained(link->owner);
    }
}

static void on_writable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct link *link = context;
    link->blocked = false;
    link_send(link);
}

static void on_timer(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct link *link = context;
    if (link->ops->timeout)
        link->ops->timeout(link->owner);
    else
        fail(link, strerror(ETIMEDOUT));
}

static void replay(struct later *later)
{
    struct link *link = CONTAINER_OF(later, struct link, replay);
    if (!link_is_handshaking(link) || link->eof) {
        link->ops->input(link->owner);
        return;
    }
    struct evbuffer *early = gateway_buffer();
    evbuffer_add_buffer(early, link->in);
    take_input(link, cursor_of(evbuffer_pullup(early, -1), evbuffer_get_length(early)));
    evbuffer_free(early);
}

struct link *link_new(int fd, bool from_cell, const struct link_ops *ops, void *owner)
{
    struct link *link = xmalloc(sizeof *link);
    *link = (struct link){
        .in = gateway_buffer(),
        .out = gateway_buffer(),
        .sealed = gateway_buffer(),
        .fd = fd,
        .from_cell = from_cell,
        .ops = ops,
        .owner = owner,
        .readable = gateway_event(fd, EV_READ | EV_PERSIST, on_readable, link),
        .writable = gateway_event(fd, EV_WRITE, on_writable, link),
        .timer = gateway_event(-1, 0, on_timer, link),
        .flush.run = flush,
        .replay.run = replay,
    };
    link_count++;
    cell_link_count += from_cell;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    /* Or the kernel would hold megabytes for each reader that stands still. */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ KERNEL_UNSENT }, sizeof(int));
    set_reading(link, true);
    return link;
}

size_t link_count_from_cell(void)
{
    return cell_link_count;
}

void link_hand_over(struct link *link, const struct link_ops *ops, void *owner)
{
    link->ops = ops;
    link->owner = owner;
    link_set_timer(link, 0);
    link_resume(link);
    link_replay(link);
}

void link_start_tls(struct link *link, SSL *ssl)
{
    BIO *bio = bio_new(link);
    SSL_set_bio(ssl, bio, bio);
    link->ssl = ssl;
    evbuffer_add_buffer(link->sealed, link->out);
    link_replay(link);
}

bool link_is_handshaking(const struct link *link)
{
    return link->ssl && !link->established;
}

void link_send(struct link *link)
{
    later_queue(&link->flush);
}

bool link_is_flushed(const struct link *link)
{
    return !link->unwritable && !evbuffer_get_length(link->out) &&
           !evbuffer_get_length(link->sealed);
}

bool link_is_congested(const struct link *link)
{
    return link->blocked || link->unwritable || evbuffer_get_length(link->out);
}

void link_resume(struct link *link)
{
    set_reading(link, !link->eof);
}

void link_replay(struct link *link)
{
    later_queue(&link->replay);
}

void link_set_timer(struct link *link, unsigned timeout_ms)
{
    if (timeout_ms)
        timer_start(link->timer, timeout_ms);
    else
        event_del(link->timer);
}

void link_end(struct link *link)
{
    link->ending = true;
    link_send(link);
}

void link_close(struct link *link)
{
    if (link->closed)
        return;
    link->closed = true;
    link_count--;
    cell_link_count -= link->from_cell;
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->timer);
    if (link->abrupt)
        setsockopt(link->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
                   sizeof(struct linger));
    close_fd(&link->fd);
    later_cancel(&link->replay);
    /* The memory goes later: callers up the stack may still look at it. */
    later_queue(&link->flush);
}

/* A link without an owner drops its input: closing with input unread would reset the connection,
 * and the peer could lose the end of what it was sent (RFC 9112, 9.6). */
static void linger_on_input(void *owner)
{
    struct link *link = owner;
    evbuffer_drain(link->in, SIZE_MAX);
    if (link->ended && link->eof)
        link_close(link);
}

static void linger_on_drained(void *owner)
{
    struct link *link = owner;
    if (link->eof || link->abrupt)
        link_close(link);
    else
        link_set_timer(link, LINGER_MS);
}

static void linger_on_broken(void *owner, const char *why)
{
    /* Once all is with the kernel, a plain close lets it finish delivering. */
    (void)why;
    struct link *link = owner;
    link->abrupt |= !link->ended;
}

void link_finish(struct link *link)
{
    static const struct link_ops ops = {
        .input = linger_on_input,
        .drained = linger_on_drained,
        .broken = linger_on_broken,
    };
    if (link->unwritable || (link->ended && link->abrupt)) {
        link_close(link);
        return;
    }
    link->reads_past_write_error = false;
    link_hand_over(link, &ops, link);
    link_set_timer(link, link->abrupt || link->ended ? LINGER_MS : LAST_WORDS_MS);
    link_end(link);
}

void link_break(struct link *link)
{
    link->abrupt = true;
    link_finish(link);
}
