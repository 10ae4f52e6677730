/* The cell's side of the door. */
#include "base/door.h"

#include "base/inside.h"

#include <sys/socket.h>
#include <sys/un.h>

bool door_exists(void)
{
    return access(INSIDE_DOOR, F_OK) == 0 || access(INSIDE_GUEST, F_OK) == 0;
}

int door_call(enum door_request request, const struct buf *body, struct message *reply,
              struct error *err)
{
    if (!door_exists()) {
        error_set(err, 0, "this command works only inside a cell");
        return error_hint(err, "outside, 'riegel log --denied' lists what a run was refused");
    }
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = INSIDE_DOOR };
    socklen_t length =
        access(INSIDE_GUEST, F_OK) == 0 ? inside_guest_door(&address) : sizeof address;
    cleanup_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, length) < 0 ||
        channel_send(fd, (uint8_t)request, body) < 0)
        return error_set(err, errno, "cannot reach riegel outside the cell");
    int got = channel_receive(fd, reply);
    message_close(reply);
    if (got <= 0)
        return error_set(err, got < 0 ? errno : 0, "riegel outside the cell gave no answer");
    return reply->type == DOOR_OK ? take_fd(&fd) : error_unpack(err, &reply->body);
}
