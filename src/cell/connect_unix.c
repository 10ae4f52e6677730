/* Lets the cell reach its own unix sockets, and of the host's only those that were granted. */
#include "cell/connect.h"

#include "base/fs.h"
#include "base/inside.h"
#include "base/text.h"
#include "cell/mount_api.h"
#include "trap/caller.h"
#include "trap/resolve.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { MOUNTINFO_MAX = 16 << 20 };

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

/* The device as the kernel numbers it within; stat tells another on btrfs and overlayfs. */
static bool device_of(int fd, uint32_t *device)
{
    cleanup_buf struct buf table = BUF_INIT(MOUNTINFO_MAX);
    buf_put_u8(&table, '\n');
    if (fs_read_trusted("/proc/self/mountinfo", &table) < 0)
        return false;
    cleanup_free char *start = xasprintf("\n%lld ", mount_id(fd));
    const char *line = strstr(buf_text(&table), start);
    const char *numbers = line ? strchr(line + strlen(start), ' ') : NULL;
    if (!numbers)
        return false;
    char *colon;
    unsigned long major = strtoul(numbers, &colon, 10);
    *device = (uint32_t)(major << 20 | strtoul(colon + 1, NULL, 10));
    return true;
}

static bool is_bound_to(struct cursor attributes, const struct unix_diag_vfs *file)
{
    struct nlattr head;
    struct cursor value;
    while (cursor_get(&attributes, &head, sizeof head) && head.nla_len >= sizeof head &&
           cursor_get_part(&attributes, ((head.nla_len + 3U) & ~3U) - sizeof head, &value))
        if (head.nla_type == UNIX_DIAG_VFS)
            return value.left == sizeof *file && memcmp(value.at, file, sizeof *file) == 0;
    return false;
}

/* The kernel lists only the sockets of the asker's network namespace. */
static bool has_listener_here(const struct unix_diag_vfs *file)
{
    const struct {
        struct nlmsghdr head;
        struct unix_diag_req body;
    } request = {
        { .nlmsg_len = sizeof request,
          .nlmsg_type = SOCK_DIAG_BY_FAMILY,
          .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
        { .sdiag_family = AF_UNIX, .udiag_states = 1 << TCP_LISTEN, .udiag_show = UDIAG_SHOW_VFS },
    };
    cleanup_fd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    /* Connected, the socket takes messages from the kernel alone. */
    const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
    if (fd < 0 || connect(fd, (const struct sockaddr *)&kernel, sizeof kernel) < 0 ||
        send(fd, &request, sizeof request, 0) < 0)
        return false;
    char reply[32 * 1024];
    for (ssize_t got; (got = recv(fd, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        struct cursor in = cursor_of(reply, (size_t)got);
        struct nlmsghdr head;
        struct cursor body;
        while (cursor_get(&in, &head, sizeof head) && head.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
               cursor_get_part(&in, NLMSG_ALIGN(head.nlmsg_len) - sizeof head, &body))
            if (cursor_get_part(&body, sizeof(struct unix_diag_msg), NULL) &&
                is_bound_to(body, file))
                return true;
    }
    return false;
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
    struct unix_diag_vfs file = { .udiag_vfs_ino = (uint32_t)status.st_ino };
    return device_of(fd, &file.udiag_vfs_dev) && has_listener_here(&file) ? 0 : ECONNREFUSED;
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
