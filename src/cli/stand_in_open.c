/* xdg-open inside a cell: has the supervisor ask the user, and open the link on the host. */
#include "base/door.h"
#include "cli/command.h"

static int open_link(const struct args *args, struct error *err)
{
    if (args->rest.count != 1)
        return error_set(err, 0, "usage: xdg-open URL");
    cleanup_buf struct buf request = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&request, args->rest.items[0]);
    struct message reply;
    cleanup_fd int fd = door_call(DOOR_OPEN, &request, &reply, err);
    return fd < 0 ? -1 : 0;
}

const struct command stand_in_open = { .name = "xdg-open", .run = open_link };
