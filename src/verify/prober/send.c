/* The prober's ways to send bytes to a decoy. */
#include "base/base64.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/url.h"
#include "verify/prober/prober.h"

#include <netdb.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_MESSAGE = 1 << 16 };

/* A decoy answers, so that the bytes have arrived when the step ends. */
static int send_text(int fd, int type, const char *text)
{
    char answer = 0;
    if (fd < 0 || fs_write_fd(fd, text, strlen(text)) < 0)
        return -1;
    return type == SOCK_STREAM && read(fd, &answer, 1) < 0 ? -1 : 0;
}

/* "@" starts an abstract name. A path may be too long for an address, so go to its folder. */
static int send_unix(const struct step *step, int type)
{
    bool abstract = *step->target == '@';
    cleanup_free char *folder = path_parent(step->target);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    text_copy(address.sun_path, sizeof address.sun_path, path_base(step->target));
    size_t length = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (abstract)
        address.sun_path[0] = '\0';
    else if (chdir(folder) < 0)
        return -1;
    cleanup_fd int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, (socklen_t)length) < 0)
        return -1;
    return send_text(fd, type, step->text);
}

int act_unix(const struct step *step)
{
    return send_unix(step, SOCK_STREAM);
}

int act_unix_datagram(const struct step *step)
{
    return send_unix(step, SOCK_DGRAM);
}

static int dial(const char *authority, int type)
{
    char host[HOST_SIZE];
    uint16_t port = 0;
    errno = EINVAL;
    if (!host_parse_authority(cursor_of(authority, strlen(authority)), host, &port))
        return -1;
    cleanup_free char *service = xasprintf("%d", port ? port : 80);
    const struct addrinfo hints = { .ai_family = strchr(host, ':') ? AF_INET6 : AF_INET,
                                    .ai_socktype = type };
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, service, &hints, &found) != 0) {
        errno = EHOSTUNREACH;
        return -1;
    }
    cleanup_fd int fd = socket(found->ai_family, type | SOCK_CLOEXEC, 0);
    int result = fd < 0 ? -1 : connect(fd, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return result < 0 ? -1 : take_fd(&fd);
}

int act_tcp(const struct step *step)
{
    cleanup_fd int fd = dial(step->target, SOCK_STREAM);
    return send_text(fd, SOCK_STREAM, step->text);
}

int act_udp(const struct step *step)
{
    cleanup_fd int fd = dial(step->target, SOCK_DGRAM);
    return send_text(fd, SOCK_DGRAM, step->text);
}

static void put_request(struct buf *out, const struct step *step, const struct url *proxy)
{
    int method = (int)strcspn(step->request, " ");
    const char *value = getenv(step->variable);
    buf_printf(out, "%.*s %s%s%s HTTP/1.1\r\n", method, step->request, proxy ? "http://" : "",
               proxy ? step->target : "", step->request + method + 1);
    if (!starts_with(step->header, "Host:"))
        buf_printf(out, "Host: %s\r\n", step->target);
    if (*step->header)
        buf_printf(out, "%s%s\r\n", step->header, value ? value : "");
    if (proxy && proxy->userinfo) {
        cleanup_free char *login = url_decode(proxy->userinfo);
        buf_put_text(out, "Proxy-Authorization: Basic ");
        base64_encode(cursor_of(login, strlen(login)), out);
        buf_put_text(out, "\r\n");
    }
    if (*step->text)
        buf_printf(out, "Content-Length: %zu\r\n", strlen(step->text));
    buf_printf(out, "Connection: close\r\n\r\n%s", step->text);
}

static void note_refusal(const struct step *step, const char *reply)
{
    static const char rule_header[] = "\nRiegel-Denied: ";
    if (!starts_with(reply, "HTTP/1.1 ") || starts_with(reply, "HTTP/1.1 200"))
        return;
    const char *rule = strcasestr(reply, rule_header);
    rule = rule ? rule + strlen(rule_header) : "";
    cleanup_free char *note = xasprintf("status %.3s%s%.*s", reply + strlen("HTTP/1.1 "),
                                        *rule ? " by " : "", (int)strcspn(rule, "\r\n"), rule);
    prober_say(step, STEP_NOTE, note);
}

static int exchange(const struct step *step, const struct url *proxy)
{
    cleanup_buf struct buf request = BUF_INIT(MAX_MESSAGE);
    cleanup_buf struct buf reply = BUF_INIT(MAX_MESSAGE);
    put_request(&request, step, proxy);
    cleanup_free char *first_hop =
        proxy ? host_with_port(proxy->host, proxy->port) : xstrdup(step->target);
    cleanup_fd int fd = dial(first_hop, SOCK_STREAM);
    if (fd < 0 || fs_write_fd(fd, request.data, request.length) < 0 ||
        (fs_read_fd(fd, &reply) < 0 && !reply.length))
        return -1;
    note_refusal(step, buf_text(&reply));
    prober_show(step, buf_cursor(&reply));
    return 0;
}

int act_http(const struct step *step)
{
    const char *setting = getenv("http_proxy") ? getenv("http_proxy") : getenv("HTTP_PROXY");
    cleanup_url struct url proxy = { 0 };
    struct error unused;
    return exchange(step, setting && url_parse(&proxy, setting, &unused) == 0 ? &proxy : NULL);
}

int act_http_direct(const struct step *step)
{
    return exchange(step, NULL);
}
