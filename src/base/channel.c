/* Small typed messages between riegel's processes. */
#include "base/channel.h"

#include <string.h>
#include <sys/socket.h>

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

void message_close(struct message *message)
{
    while (message->fd_count)
        close_fd(&message->fds[--message->fd_count]);
}

int channel_pair(int fds[2], struct error *err)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
        return error_set(err, errno, "cannot make a socket pair");
    return 0;
}

int channel_send_fds(int fd, uint8_t type, const struct buf *body, const int *fds, size_t fd_count)
{
    if (fd_count > CHANNEL_MAX_FDS ||
        (body && (body->overflow || body->length > CHANNEL_MAX_BODY))) {
        errno = EMSGSIZE;
        return -1;
    }
    struct iovec parts[] = { { &type, 1 }, { body ? body->data : NULL, body ? body->length : 0 } };
    struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
    union rights rights = { .space = { 0 } };
    if (fd_count) {
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
        header.msg_control = &rights;
        header.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(fd, &header, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

int channel_send(int fd, uint8_t type, const struct buf *body)
{
    return channel_send_fds(fd, type, body, NULL, 0);
}

int channel_receive(int fd, struct message *message)
{
    struct iovec part = { message->bytes, sizeof message->bytes };
    union rights rights;
    struct msghdr header = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights
    };
    message->fd_count = 0;
    ssize_t got;
    /* A peer that left mail unread is reported once as a reset, ahead of its last messages. */
    do
        got = recvmsg(fd, &header, MSG_CMSG_CLOEXEC);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    if (got < 0)
        return -1;

    const struct cmsghdr *control = CMSG_FIRSTHDR(&header);
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS) {
        message->fd_count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds, rights.space + CMSG_LEN(0), message->fd_count * sizeof(int));
    }
    if (got == 0 || (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC))) {
        message_close(message);
        errno = EMSGSIZE;
        return got == 0 ? 0 : -1;
    }
    message->type = message->bytes[0];
    message->body = cursor_of(message->bytes + 1, (size_t)got - 1);
    return 1;
}

int channel_dispatch(int fd, const struct message_rule *rules, size_t rule_count, void *context,
                     struct error *err)
{
    cleanup_message struct message message;
    int got = channel_receive(fd, &message);
    if (got < 0)
        return errno == EAGAIN ? 1 : error_set(err, errno, "cannot receive a message");
    if (got == 0)
        return 0;
    const struct message_rule *rule = message.type < rule_count ? &rules[message.type] : NULL;
    if (!rule || !rule->handle || message.body.left > rule->max_length ||
        message.fd_count != rule->fd_count)
        return error_set(err, 0, "unexpected message of type %u", message.type);
    return rule->handle(context, &message, err) < 0 ? -1 : 1;
}

void error_pack(const struct error *err, struct buf *out)
{
    buf_put_u32(out, (uint32_t)err->code);
    buf_put_string(out, err->message);
    buf_put_string(out, err->hint);
}

int error_unpack(struct error *err, struct cursor *in)
{
    uint32_t code;
    if (!cursor_get_u32(in, &code) || !cursor_get_string(in, err->message, sizeof err->message) ||
        !cursor_get_string(in, err->hint, sizeof err->hint))
        return error_set(err, 0, "malformed error report");
    err->code = (int)code;
    return -1;
}
