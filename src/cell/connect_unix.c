/* Lets the cell reach its own unix sockets, and of the host's only those that were granted. */
#include "cell/connect.h"

#include "base/fs.h"
#include "base/text.h"
#include "cell/mount_api.h"
#include "cell/unix_diag.h"
#include "trap/caller.h"
#include "trap/resolve.h"

#include <stddef.h>
#include <sys/syscall.h>
#include <sys/un.h>

static const struct root *cell_root;

/* No process outside can make a socket on the cell's memory file systems. A granted socket is a
 * mount of its own. */
static bool is_on_safe_mount(int fd)
{
    long long id = mount_id(fd);
    for (size_t i = 0; i < cell_root->opening_count; i++) {
        const struct root_opening *opening = &cell_root->openings[i];
        if ((opening->kind == OPENING_MEMORY || opening->kind == OPENING_SOCKET) &&
            mount_id(opening->fd) == id)
            return id >= 0;
    }
    return id >= 0 && mount_id(cell_root->fd) == id;
}

/* Returns 0 or an errno value. A host socket looks like one that nobody listens on. */
static int judge(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return errno;
    if (!S_ISSOCK(status.st_mode))
        return ECONNREFUSED;
    if (is_on_safe_mount(fd))
        return 0;
    return unix_diag_is_served_here(fd) ? 0 : ECONNREFUSED;
}

void connect_unix(struct attempt *attempt)
{
    struct sockaddr_un *address = (struct sockaddr_un *)&attempt->address;
    if (attempt->length > sizeof *address) {
        attempt_finish(attempt, EINVAL);
        return;
    }
    /* An abstract name belongs to the network namespace. A path ends within the zeroed storage,
     * which is longer than sun_path. */
    if (address->sun_path[0]) {
        const char *path = (const char *)&attempt->address + offsetof(struct sockaddr_un, sun_path);
        attempt->path_fd = resolve_path(&attempt->trap, AT_FDCWD, path, true);
        int refusal = attempt->path_fd < 0 ? errno : judge(attempt->path_fd);
        if (refusal) {
            attempt_finish(attempt, refusal);
            return;
        }
        /* Connect to the very file that was judged. */
        text_copy(address->sun_path, sizeof address->sun_path, fs_fd_link(attempt->path_fd).path);
        attempt->length = sizeof *address;
    }
    attempt_finish(attempt, attempt_try(attempt));
}

/* A datagram pair could also send to any path. A packet pair does the same job and cannot. */
static void on_socketpair(void *context, const struct trap *trap)
{
    (void)context;
    int flags = (int)trap->args[1];
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (flags & SOCK_NONBLOCK), 0, pair) < 0) {
        trap_fail(trap, errno);
        return;
    }
    int given[2];
    for (size_t i = 0; i < ARRAY_SIZE(pair); i++) {
        given[i] = trap_give_fd(trap, pair[i], flags & SOCK_CLOEXEC);
        close_fd(&pair[i]);
    }
    if (given[0] < 0 || given[1] < 0 || caller_write(trap, trap->args[3], given, sizeof given) < 0)
        trap_fail(trap, errno);
    else
        trap_return(trap, 0);
}

void connect_unix_start(const struct service_start *start, const struct root *root)
{
    cell_root = root;
    trap_on(start->loop, SYS_socketpair, on_socketpair, NULL);
}
