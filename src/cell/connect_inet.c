/* Turns the cell's TCP connections for the outside to the gateway; see base/netwire.h. */
#include "cell/connect.h"

#include "base/channel.h"
#include "base/netwire.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>

enum { MAX_WAITING = 1024, MAX_WEB = 1024, HANDSHAKE_MS = 100 };

struct destination {
    struct in6_addr address;
    uint16_t port;
};

static int gateway_fd = -1;
static struct map waiting; /* trap id -> struct attempt, until the gateway's verdict */

/* Destinations that connect without a question. Asking makes a client wait while the gateway is
 * busy with its earlier handshakes, which halves the rate of new connections. */
static struct map web;

static struct in6_addr mapped(uint32_t address)
{
    return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), htonl(address) } };
}

static uint32_t ipv4_of(const struct destination *to)
{
    return IN6_IS_ADDR_V4MAPPED(&to->address) ? ntohl(to->address.s6_addr32[3]) : UINT32_MAX;
}

static bool is_synthetic(const struct destination *to)
{
    return (ipv4_of(to) & NETWIRE_SYNTHETIC_MASK) == NETWIRE_SYNTHETIC_BASE;
}

static uint64_t key_of(const struct destination *to)
{
    return (uint64_t)ipv4_of(to) << 16 | to->port;
}

static bool is_web(const struct destination *to)
{
    return is_synthetic(to) && (to->port == 80 || to->port == 443 ||
                                map_find(&web, &(uint64_t){ key_of(to) }, sizeof(uint64_t)));
}

static bool is_cells_own(const struct destination *to)
{
    return IN6_IS_ADDR_LOOPBACK(&to->address) || IN6_IS_ADDR_UNSPECIFIED(&to->address) ||
           ipv4_of(to) == INADDR_ANY || (ipv4_of(to) >> 24 == IN_LOOPBACKNET && !is_synthetic(to));
}

static bool destination_of(const struct attempt *attempt, struct destination *to)
{
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)&attempt->address;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&attempt->address;
    if (v4->sin_family == AF_INET && attempt->length >= sizeof *v4)
        *to = (struct destination){ mapped(ntohl(v4->sin_addr.s_addr)), ntohs(v4->sin_port) };
    else if (v6->sin6_family == AF_INET6 && attempt->length >= sizeof *v6)
        *to = (struct destination){ v6->sin6_addr, ntohs(v6->sin6_port) };
    else
        return false;
    return true;
}

static void aim(struct attempt *attempt, int family, const struct destination *to)
{
    attempt->address = (struct sockaddr_storage){ .ss_family = (sa_family_t)family };
    struct sockaddr_in *v4 = (struct sockaddr_in *)&attempt->address;
    struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&attempt->address;
    if (family == AF_INET) {
        v4->sin_addr.s_addr = to->address.s6_addr32[3];
        v4->sin_port = htons(to->port);
    } else {
        v6->sin6_addr = to->address;
        v6->sin6_port = htons(to->port);
    }
    attempt->length = family == AF_INET ? sizeof *v4 : sizeof *v6;
}

static void put_destination(struct buf *out, const struct destination *to)
{
    buf_put(out, &to->address, sizeof to->address);
    buf_put_u16(out, to->port);
}

/* For where the connection must stand before we answer. On loopback this hardly ever waits. */
static int connect_now(const struct attempt *attempt)
{
    int result = attempt_try(attempt);
    struct pollfd wait = { .fd = attempt->fd, .events = POLLOUT };
    if (result == EINPROGRESS && poll(&wait, 1, HANDSHAKE_MS) > 0)
        result = attempt_try(attempt);
    if (result != EINPROGRESS)
        return result;
    (void)connect(attempt->fd, &(struct sockaddr){ .sa_family = AF_UNSPEC },
                  sizeof(struct sockaddr));
    return ETIMEDOUT;
}

static void turn_to_gateway(struct attempt *attempt)
{
    struct destination wanted = { 0 };
    destination_of(attempt, &wanted);
    /* Keep the address where we can, since the caller may look at its peer. */
    struct destination gateway = { wanted.address, NETWIRE_STREAM_PORT };
    if (ipv4_of(&wanted) >> 24 != IN_LOOPBACKNET)
        gateway.address = mapped(NETWIRE_GATEWAY_ADDRESS);
    if (attempt->address.ss_family == AF_INET6)
        (void)setsockopt(attempt->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    aim(attempt, attempt->address.ss_family, &gateway);

    cleanup_buf struct buf preamble = BUF_INIT(NETWIRE_PREAMBLE_SIZE);
    put_destination(&preamble, &wanted);
    int result = connect_now(attempt);
    if (result == 0 && send(attempt->fd, preamble.data, preamble.length,
                            MSG_DONTWAIT | MSG_NOSIGNAL) != (ssize_t)preamble.length)
        result = ECONNRESET;
    attempt_finish(attempt, result);
}

/* The channel never blocks: a gateway that is behind must not stop the cell's file calls. */
static void ask_gateway(struct attempt *attempt, const struct destination *to)
{
    cleanup_buf struct buf question = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&question, attempt->trap.id);
    put_destination(&question, to);
    if (gateway_fd < 0 || waiting.count >= MAX_WAITING ||
        channel_send(gateway_fd, NETWIRE_MAY_CONNECT, &question) < 0)
        attempt_finish(attempt, ECONNREFUSED);
    else
        map_insert(&waiting, &attempt->trap.id, sizeof attempt->trap.id)->value = attempt;
}

void connect_inet(struct attempt *attempt)
{
    struct destination to;
    if (!destination_of(attempt, &to)) {
        attempt_finish(attempt, attempt_try(attempt));
    } else if (is_cells_own(&to)) {
        int result = attempt_try(attempt);
        if (result == ECONNREFUSED)
            ask_gateway(attempt, &to);
        else
            attempt_finish(attempt, result);
    } else if (gateway_fd >= 0 && is_web(&to)) {
        turn_to_gateway(attempt);
    } else {
        ask_gateway(attempt, &to);
    }
}

static int on_verdict(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    uint32_t refusal;
    uint8_t lasting;
    if (!cursor_get_u64(&message->body, &id) || !cursor_get_u32(&message->body, &refusal) ||
        !cursor_get_u8(&message->body, &lasting) || refusal > EHWPOISON)
        return error_set(err, 0, "malformed verdict");
    struct attempt *attempt = map_erase(&waiting, &id, sizeof id);
    if (!attempt)
        return 0;
    struct destination to;
    if (lasting && web.count < MAX_WEB && destination_of(attempt, &to))
        map_insert(&web, &(uint64_t){ key_of(&to) }, sizeof(uint64_t));
    if (refusal || !trap_is_waiting(&attempt->trap)) {
        attempt->blocking = false;
        attempt_finish(attempt, refusal ? (int)refusal : ESRCH);
    } else {
        turn_to_gateway(attempt);
    }
    return 0;
}

static int dial(int family, const struct destination *to)
{
    cleanup_fd int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct attempt attempt = { .fd = fd };
    aim(&attempt, family, to);
    return fd < 0 || (errno = connect_now(&attempt)) ? -1 : take_fd(&fd);
}

static int on_dial(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    uint16_t port;
    if (!cursor_get_u64(&message->body, &id) || !cursor_get_u16(&message->body, &port))
        return error_set(err, 0, "malformed request to connect");
    cleanup_fd int fd = dial(AF_INET, &(struct destination){ mapped(INADDR_LOOPBACK), port });
    if (fd < 0)
        fd = dial(AF_INET6, &(struct destination){ in6addr_loopback, port });
    cleanup_buf struct buf reply = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&reply, id);
    if (fd < 0)
        buf_put_u32(&reply, ECONNREFUSED);
    /* The gateway waits for this answer, so wait for room rather than lose it. */
    struct pollfd room = { .fd = gateway_fd, .events = POLLOUT };
    while (channel_send_fds(gateway_fd, fd < 0 ? NETWIRE_DIAL_FAILED : NETWIRE_DIALLED, &reply, &fd,
                            fd >= 0) < 0 &&
           errno == EAGAIN && poll(&room, 1, HANDSHAKE_MS) > 0)
        continue;
    return 0;
}

static int on_gateway(void *context, struct error *err)
{
    static const struct message_rule rules[] = {
        [NETWIRE_VERDICT] = { .max_length = 13, .handle = on_verdict },
        [NETWIRE_DIAL] = { .max_length = 10, .handle = on_dial },
    };
    int result = channel_dispatch(gateway_fd, rules, ARRAY_SIZE(rules), context, err);
    if (result == 0)
        return error_set(err, 0, "the gateway has died");
    return result < 0 ? error_wrap(err, "cannot understand the gateway") : 0;
}

int connect_inet_start(const struct service_start *start, struct loopback *loopback,
                       struct error *err)
{
    cleanup_fd int resolver_fd = take_fd(&loopback->resolver_fd);
    cleanup_fd int listener_fd = take_fd(&loopback->listener_fd);
    gateway_fd = service_take(start, "gateway");
    if (gateway_fd < 0)
        return 0;
    const int fds[] = { resolver_fd, listener_fd };
    if (channel_send_fds(gateway_fd, NETWIRE_SOCKETS, NULL, fds, ARRAY_SIZE(fds)) < 0 ||
        fcntl(gateway_fd, F_SETFL, O_NONBLOCK) < 0)
        return error_set(err, errno, "cannot reach the gateway");
    trap_watch(start->loop, gateway_fd, on_gateway, NULL);
    return 0;
}
