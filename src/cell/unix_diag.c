/* Asks the kernel who listens on a unix socket. */
#include "cell/unix_diag.h"

#include "base/fs.h"
#include "cell/mount_api.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

enum { MOUNTINFO_MAX = 16 << 20 };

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

bool unix_diag_is_served_here(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    struct unix_diag_vfs file = { .udiag_vfs_ino = (uint32_t)status.st_ino };
    return device_of(fd, &file.udiag_vfs_dev) && has_listener_here(&file);
}
