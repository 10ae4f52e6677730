/* Sets up the cell's network, which is loopback alone. */
#include "cell/loopback.h"

#include "base/fs.h"
#include "base/netwire.h"

#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>

enum { DNS_PORT = 53, BACKLOG = 4096 };

static struct sockaddr_in endpoint(uint32_t address, uint16_t port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons(port),
                                 .sin_addr.s_addr = htonl(address) };
}

int loopback_bring_up(int fd)
{
    /* With no address but 127.0.0.1, getaddrinfo(AI_ADDRCONFIG) finds nothing. */
    struct ifreq link = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
    struct ifreq second = { .ifr_name = "lo:1" };
    struct sockaddr_in address = endpoint(NETWIRE_GATEWAY_ADDRESS, 0);
    memcpy(&second.ifr_addr, &address, sizeof address);
    return ioctl(fd, SIOCSIFFLAGS, &link) < 0 ? -1 : ioctl(fd, SIOCSIFADDR, &second);
}

static int bind_to(int fd, uint32_t address, uint16_t port)
{
    struct sockaddr_in local = endpoint(address, port);
    return bind(fd, (struct sockaddr *)&local, sizeof local);
}

/* Root expects to serve on port 80. A container may keep this setting read-only. */
void loopback_open_low_ports(void)
{
    cleanup_fd int fd = open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && fs_write_fd(fd, "0", 1) < 0)
        errno = 0;
}

int loopback_start(struct loopback *loopback, struct error *err)
{
    cleanup_fd int resolver_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    cleanup_fd int listener_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (resolver_fd < 0 || listener_fd < 0 || loopback_bring_up(resolver_fd) < 0 ||
        bind_to(resolver_fd, NETWIRE_GATEWAY_ADDRESS, DNS_PORT) < 0 ||
        bind_to(listener_fd, INADDR_ANY, NETWIRE_STREAM_PORT) < 0 ||
        listen(listener_fd, BACKLOG) < 0)
        return error_set(err, errno, "cannot set up the cell's loopback network");
    loopback_open_low_ports();
    *loopback = (struct loopback){ take_fd(&resolver_fd), take_fd(&listener_fd) };
    return 0;
}
