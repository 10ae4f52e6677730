/* What a guest's first process does differently under gVisor. */
#include "guest/gvisor.h"

#include "base/idmap.h"
#include "base/netwire.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>

/* It has no ioctl for this. */
int gvisor_add_address(void)
{
    const struct {
        struct nlmsghdr header;
        struct ifaddrmsg link;
        struct rtattr attribute;
        uint32_t address;
    } request = {
        { sizeof request, RTM_NEWADDR, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0 },
        { .ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = if_nametoindex("lo") },
        { RTA_LENGTH(sizeof request.address), IFA_LOCAL },
        htonl(NETWIRE_GATEWAY_ADDRESS),
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } reply;
    cleanup_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0 ||
        recv(fd, &reply, sizeof reply, 0) != sizeof reply)
        return -1;
    errno = -reply.outcome.error;
    return errno ? -1 : 0;
}

int gvisor_become_user(uid_t uid, gid_t gid)
{
    if (uid == 0 && gid == 0)
        return 0;
    return unshare(CLONE_NEWUSER) < 0 ? -1 : idmap_write(uid, gid, 0, 0);
}
