/* Lets the runs in one repository take turns. */
#include "workspace/turns.h"

#include <fcntl.h>

/* Everyone passes the queue on the way in, so busy runs cannot shut out one that waits there. */
enum { BYTE_QUEUE, BYTE_TURN };

static int lock(int fd, short type, off_t start, off_t length)
{
    struct flock range = { .l_type = type, .l_start = start, .l_len = length };
    return (int)TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &range));
}

void turn_end(int lock_fd)
{
    lock(lock_fd, F_UNLCK, BYTE_QUEUE, 2);
}

int turn_take(int lock_fd, enum turn turn)
{
    turn_end(lock_fd);
    if (turn == TURN_ALONE)
        return lock(lock_fd, F_WRLCK, BYTE_QUEUE, 1) < 0 ? -1
                                                         : lock(lock_fd, F_WRLCK, BYTE_TURN, 1);
    return lock(lock_fd, F_RDLCK, BYTE_QUEUE, 2) < 0 ? -1 : lock(lock_fd, F_UNLCK, BYTE_QUEUE, 1);
}
