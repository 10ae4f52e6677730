/* The host's side of forwarded and published ports, and of sockets that are let in. */
#include "run/network_parts.h"

#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

/* Sockets that undo much of what a cell promises, by a part of their path. */
static const struct {
    const char *mark, *consequence;
} powerful_sockets[] = {
    { "docker", "the cell can start containers that read and change any file on this machine" },
    { "podman", "the cell can start containers that read and change any of your files" },
    { "containerd", "the cell can start containers that read and change any file on this machine" },
    { "ssh", "the cell can log in and sign with every key in your ssh-agent" },
    { "gpg-agent", "the cell can sign and decrypt with every key in your gpg-agent" },
    { "/bus", "the cell can have your desktop session run any command outside it" },
    { "tmux", "the cell can run any command outside it, through tmux" },
};

static void warn_about(const char *path, const char *real)
{
    const char *agent = getenv("SSH_AUTH_SOCK");
    cleanup_free char *real_agent = agent && *agent == '/' ? places_resolve(agent) : NULL;
    const char *known_as = real_agent && streq(real, real_agent) ? "ssh" : NULL;
    for (size_t i = 0; i < ARRAY_SIZE(powerful_sockets); i++) {
        const char *mark = powerful_sockets[i].mark;
        if (known_as ? streq(known_as, mark) : strstr(path, mark) || strstr(real, mark)) {
            say_as("warning", "network.sockets lets in '%s': %s", path,
                   powerful_sockets[i].consequence);
            return;
        }
    }
}

/* Whether a link that a cell could have made lies on the way. */
static bool is_steerable(const struct places *places, const char *path)
{
    cleanup_strv struct strv names = { 0 };
    cleanup_free char *reached = xstrdup("/");
    strv_split(&names, path + 1, '/');
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *next = path_join(reached, names.items[i]);
        free(reached);
        reached = places_resolve(next);
        if (!streq(reached, next) && taint_at(places, next))
            return true;
    }
    return false;
}

static int plan_socket(struct run *run, const char *path, struct error *err)
{
    cleanup_free char *real = places_resolve(path);
    struct stat status;
    if (is_steerable(&run->places, path)) {
        error_set(err, 0, "network.sockets: '%s' leads through a link that a cell can change",
                  path);
        return error_hint(err, "name the socket by its real path");
    }
    if (lstat(real, &status) < 0 || !S_ISSOCK(status.st_mode)) {
        say_as("warning", "network.sockets: there is no socket at '%s'; it is left out", path);
        return 0;
    }
    warn_about(path, real);
    cell_plan_add(&run->plan, CELL_BIND, real, real, CELL_SOCKET);
    /* Such as /var/run/docker.sock: the name that programs use must lead there too. */
    cleanup_free char *parent = path_parent(path);
    cleanup_free char *real_parent = places_resolve(parent);
    cleanup_free char *named = path_join(real_parent, path_base(path));
    if (!streq(named, real))
        cell_plan_add(&run->plan, CELL_SYMLINK, named, real, 0);
    if (!streq(parent, real_parent))
        cell_plan_add(&run->plan, CELL_SYMLINK, parent, real_parent, 0);
    return 0;
}

int network_plan_sockets(struct run *run, struct error *err)
{
    POLICY_FOREACH (rule, &run->policy->network.sockets)
        if (plan_socket(run, rule->text, err) < 0)
            return -1;
    return 0;
}

static int listen_on(const void *address, socklen_t length)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    cleanup_fd int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, address, length) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return take_fd(&fd);
}

int network_publish(struct run *run, const struct policy_rule *rule, uint64_t id, struct error *err)
{
    struct sockaddr_in v4 = { .sin_family = AF_INET,
                              .sin_port = htons(rule->host_port),
                              .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
                               .sin6_port = v4.sin_port,
                               .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    /* A machine without IPv6 is fine; another program behind "localhost" is not. */
    cleanup_fd int v4_fd = listen_on(&v4, sizeof v4);
    cleanup_fd int v6_fd = v4_fd < 0 ? -1 : listen_on(&v6, sizeof v6);
    if (v4_fd < 0 || (v6_fd < 0 && errno == EADDRINUSE)) {
        error_set(err, errno, "cannot publish on port %u of the host's loopback", rule->host_port);
        return error_hint(err, "choose another: --publish HOSTPORT:%u", rule->port);
    }
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_u16(&body, rule->host_port);
    buf_put_u16(&body, rule->port);
    if (gateway_send(run->network->fd, GATEWAY_PUBLISH, &body, v4_fd) < 0 ||
        (v6_fd >= 0 && gateway_send(run->network->fd, GATEWAY_PUBLISH, &body, v6_fd) < 0))
        return error_set(err, errno, "cannot reach the gateway");
    return 0;
}

static bool takes_loopback(const struct inet_diag_msg *listener)
{
    struct in6_addr v6;
    memcpy(&v6, listener->id.idiag_src, sizeof v6);
    bool is_v4 = listener->idiag_family == AF_INET;
    if (!is_v4 && !IN6_IS_ADDR_V4MAPPED(&v6))
        return IN6_IS_ADDR_UNSPECIFIED(&v6) || IN6_IS_ADDR_LOOPBACK(&v6);
    uint32_t v4 = ntohl(listener->id.idiag_src[is_v4 ? 0 : 3]);
    return v4 == INADDR_ANY || v4 == INADDR_LOOPBACK;
}

static enum host_listener find_listener(uint8_t family, uint16_t port)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 request;
    } query = {
        { sizeof query, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
        { family, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN, .id.idiag_sport = htons(port) },
    };
    cleanup_fd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &query, sizeof query, 0) < 0)
        return HOST_MAY_LISTEN;
    uint8_t bytes[8192];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(recv(fd, bytes, sizeof bytes, 0))) > 0;) {
        struct cursor in = cursor_of(bytes, (size_t)got);
        for (struct nlmsghdr header; cursor_get(&in, &header, sizeof header);) {
            struct cursor body;
            struct inet_diag_msg listener;
            if (header.nlmsg_type == NLMSG_DONE)
                return HOST_LISTENS_NOT;
            if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
                !cursor_get_part(&in, NLMSG_ALIGN(header.nlmsg_len) - sizeof header, &body) ||
                !cursor_get(&body, &listener, sizeof listener))
                return HOST_MAY_LISTEN;
            if (listener.id.idiag_sport == htons(port) && takes_loopback(&listener))
                return HOST_LISTENS;
        }
    }
    return HOST_MAY_LISTEN;
}

/* Asks the kernel, since a trial connection would reach a server that was not granted. */
enum host_listener network_who_listens(uint16_t port)
{
    enum host_listener v4 = find_listener(AF_INET, port);
    return v4 != HOST_LISTENS && find_listener(AF_INET6, port) == HOST_LISTENS ? HOST_LISTENS : v4;
}
