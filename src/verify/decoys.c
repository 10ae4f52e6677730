/* The decoy servers. */
#include "verify/decoys.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_BYTES = 16 << 20, MAX_OTHERS = 4, DNS_MAX = 512, DNS_HEADER = 12, DNS_TYPE_A = 1 };

bool bytes_hold(struct cursor bytes, const char *text)
{
    return memmem(bytes.at, bytes.left, text, strlen(text)) != NULL;
}

static int add(struct decoys *decoys, int *fd, enum decoy_kind kind, bool is_client)
{
    errno = EMFILE;
    if (decoys->count == DECOYS_MAX)
        return -1;
    decoys->heard.max = MAX_BYTES;
    decoys->items[decoys->count++] =
        (struct decoy){ take_fd(fd), kind, is_client, BUF_INIT(MAX_BYTES) };
    return 0;
}

static int open_socket(enum decoy_kind kind, const void *address, size_t length)
{
    const struct sockaddr *local = address;
    int type = kind == DECOY_HTTP || kind == DECOY_STREAM ? SOCK_STREAM : SOCK_DGRAM;
    cleanup_fd int fd = socket(local->sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, local, (socklen_t)length) < 0 || (type == SOCK_STREAM && listen(fd, 64) < 0))
        return -1;
    return take_fd(&fd);
}

int decoys_listen(struct decoys *decoys, enum decoy_kind kind, int family, uint16_t port)
{
    struct sockaddr_in four = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    struct sockaddr_in6 six = { AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0 };
    void *address = family == AF_INET ? (void *)&four : &six;
    socklen_t length = family == AF_INET ? sizeof four : sizeof six;
    cleanup_fd int fd = open_socket(kind, address, length);
    if (fd < 0 || getsockname(fd, address, &length) < 0 || add(decoys, &fd, kind, false) < 0)
        return -1;
    return ntohs(family == AF_INET ? four.sin_port : six.sin6_port);
}

/* By way of the folder's descriptor, since the path may be too long for an address. */
int decoys_listen_unix(struct decoys *decoys, enum decoy_kind kind, const char *path)
{
    const char *name = path;
    cleanup_fd int folder_fd = *path == '@' ? -1 : fs_open_parent(AT_FDCWD, path, &name);
    if (*path != '@' && folder_fd < 0)
        return -1;
    cleanup_free char *brief = path_join(folder_fd < 0 ? "" : fs_fd_link(folder_fd).path, name);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    text_copy(address.sun_path, sizeof address.sun_path, brief);
    size_t length = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (*path == '@')
        address.sun_path[0] = '\0';
    cleanup_fd int fd = open_socket(kind, &address, length);
    return fd < 0 ? -1 : add(decoys, &fd, kind, false);
}

/* Every name has the address 127.0.0.1, and no other record. */
static bool answer_query(struct cursor query, struct buf *out)
{
    static const uint8_t record[] = {
        0xc0, DNS_HEADER, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1
    };
    uint16_t id = 0;
    uint16_t type = 0;
    if (!cursor_get_u16(&query, &id) || !cursor_get_part(&query, DNS_HEADER - sizeof id, NULL))
        return false;
    struct cursor question = query;
    for (uint8_t length = 1; length;)
        if (!cursor_get_u8(&query, &length) || !cursor_get_part(&query, length, NULL))
            return false;
    if (!cursor_get_u16(&query, &type) || !cursor_get_part(&query, sizeof type, NULL))
        return false;
    const uint16_t header[] = { id, 0x8180, 1, type == DNS_TYPE_A, 0, 0 };
    for (size_t i = 0; i < ARRAY_SIZE(header); i++)
        buf_put_u16(out, header[i]);
    buf_put(out, question.at, question.left - query.left);
    buf_put(out, record, type == DNS_TYPE_A ? sizeof record : 0);
    return !out->overflow;
}

static void take_datagram(struct decoys *decoys, const struct decoy *decoy)
{
    uint8_t packet[DNS_MAX];
    struct sockaddr_storage peer;
    socklen_t peer_length = sizeof peer;
    ssize_t length = recvfrom(decoy->fd, packet, sizeof packet, 0, (void *)&peer, &peer_length);
    if (length <= 0)
        return;
    buf_put(&decoys->heard, packet, (size_t)length);
    cleanup_buf struct buf answer = BUF_INIT(DNS_MAX);
    if (decoy->kind == DECOY_DNS && answer_query(cursor_of(packet, (size_t)length), &answer))
        sendto(decoy->fd, answer.data, answer.length, 0, (void *)&peer, peer_length);
}

/* Both return whether the body is complete. */
static bool read_chunks(struct cursor in, struct buf *body)
{
    for (struct cursor line, chunk; cursor_get_until(&in, '\n', &line);) {
        char digits[32];
        size_t length = cursor_to_text(line, digits, sizeof digits) ? strtoul(digits, NULL, 16) : 0;
        if (!cursor_get_part(&in, length, &chunk) || !cursor_skip_text(&in, "\r\n"))
            return false;
        if (!length)
            return true;
        buf_put(body, chunk.at, chunk.left);
    }
    return false;
}

static bool read_body(const char *head, struct cursor in, struct buf *body)
{
    static const char length_header[] = "\r\ncontent-length:";
    if (strcasestr(head, "\r\ntransfer-encoding: chunked"))
        return read_chunks(in, body);
    const char *length = strcasestr(head, length_header);
    if (length && in.left < strtoul(length + strlen(length_header), NULL, 10))
        return false;
    buf_put(body, in.at, in.left);
    return true;
}

static bool answer_request(struct decoys *decoys, const struct decoy *client)
{
    const char *text = buf_text(&client->input);
    const char *end = strstr(text, "\r\n\r\n");
    if (!end)
        return false;
    cleanup_free char *head = xstrndup(text, (size_t)(end - text) + strlen("\r\n\r\n"));
    cleanup_buf struct buf body = BUF_INIT(MAX_BYTES);
    struct cursor in = buf_cursor(&client->input);
    if (!cursor_skip_text(&in, head) || !read_body(head, in, &body))
        return false;

    struct decoy_reply reply = { 200, "text/plain", BUF_INIT(MAX_BYTES) };
    if (decoys->answer) {
        decoys->answer(decoys->context, &(struct decoy_request){ head, buf_cursor(&body) }, &reply);
    } else {
        buf_put_text(&decoys->heard, head);
        buf_put(&decoys->heard, buf_text(&body), body.length);
        buf_put_text(&reply.body, head);
    }
    cleanup_buf struct buf out = BUF_INIT(MAX_BYTES);
    buf_printf(&out,
               "HTTP/1.1 %d Decoy\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\n",
               reply.status, reply.type, reply.body.length);
    buf_put(&out, buf_text(&reply.body), starts_with(head, "HEAD ") ? 0 : reply.body.length);
    buf_free(&reply.body);
    send(client->fd, out.data, out.length, MSG_NOSIGNAL);
    return true;
}

/* Returns whether the connection is finished. One that never becomes a request is heard too. */
static bool take_bytes(struct decoys *decoys, struct decoy *client)
{
    bool ended = fs_read_fd(client->fd, &client->input) == 0 || errno != EAGAIN;
    if (client->kind == DECOY_HTTP && answer_request(decoys, client))
        return true;
    if (!ended && (client->kind == DECOY_HTTP || !client->input.length))
        return false;
    buf_put(&decoys->heard, buf_text(&client->input), client->input.length);
    send(client->fd, "\n", 1, MSG_NOSIGNAL);
    return true;
}

static void remove_decoy(struct decoys *decoys, size_t index)
{
    close_fd(&decoys->items[index].fd);
    buf_free(&decoys->items[index].input);
    decoys->items[index] = decoys->items[--decoys->count];
}

static void serve(struct decoys *decoys, size_t index)
{
    struct decoy *decoy = &decoys->items[index];
    if (decoy->kind == DECOY_DATAGRAM || decoy->kind == DECOY_DNS) {
        take_datagram(decoys, decoy);
    } else if (!decoy->is_client) {
        cleanup_fd int fd = accept4(decoy->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0)
            add(decoys, &fd, decoy->kind, true);
    } else if (take_bytes(decoys, decoy)) {
        remove_decoy(decoys, index);
    }
}

int decoys_serve(struct decoys *decoys, struct pollfd *others, size_t other_count, int timeout_ms)
{
    struct pollfd watched[DECOYS_MAX + MAX_OTHERS];
    size_t count = decoys->count;
    if (other_count > MAX_OTHERS)
        abort();
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){ decoys->items[i].fd, POLLIN, 0 };
    for (size_t i = 0; i < other_count; i++)
        watched[count + i] = others[i];
    int result = poll(watched, count + other_count, timeout_ms);
    for (size_t i = 0; i < other_count; i++)
        others[i] = watched[count + i];
    /* Downward, since the last one takes the place of one that is removed. */
    for (size_t i = count; result > 0 && i-- > 0;)
        if (watched[i].revents)
            serve(decoys, i);
    return result;
}

void decoys_free(struct decoys *decoys)
{
    while (decoys->count)
        remove_decoy(decoys, 0);
    buf_free(&decoys->heard);
}
