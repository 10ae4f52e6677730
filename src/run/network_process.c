/* Starts the gateway, sets it up, and stops it. */
#include "run/network_parts.h"

#include "base/clock.h"
#include "base/text.h"
#include "policy/url.h"
#include "run/tier.h"

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { START_TIMEOUT_MS = 60000, STOP_TIMEOUT_MS = 3000 };

static int serve(struct run *run, struct error *err)
{
    int result = network_serve_one(run, err);
    if (result == 0) {
        error_set(err, 0, "the gateway has died");
        return error_hint(err, "if this happens again, run 'riegel doctor'");
    }
    return result < 0 ? error_wrap(err, "the gateway failed") : 0;
}

static void on_readable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct run *run = context;
    struct error err = { 0 };
    if (serve(run, &err) < 0) {
        event_del(run->network->readable);
        run_fail(run, &err);
    }
}

static int start_here(struct run_network *network, struct error *err)
{
    cleanup_free char *path = places_own_file("riegel-gateway", err);
    int *const ours[] = { &network->fd, &network->cell_fd, &network->inspection_fd };
    network->pid = path ? gateway_start(path, ours, err) : -1;
    return network->pid < 0 ? -1 : 0;
}

/* What is sent waits in the channel until the tier has started the gateway. */
static int open_remote_channel(int *near_fd, int *far_fd, struct error *err)
{
    int ends[2];
    if (channel_pair(ends, err) < 0)
        return -1;
    *near_fd = ends[0];
    *far_fd = ends[1];
    return 0;
}

int network_start(struct run *run, struct error *err)
{
    struct run_network *network = run->network = xmalloc(sizeof *network);
    *network = (struct run_network){
        .fd = -1,
        .cell_fd = -1,
        .inspection_fd = -1,
        .is_remote = run->tier && run->tier->start_gateway,
        .far_fd = -1,
        .far_inspection_fd = -1,
        .extra_roots = BUF_INIT(GATEWAY_MAX_TRUST_BYTES / 2),
    };
    if (!network->is_remote && start_here(network, err) < 0)
        return -1;
    if (network->is_remote &&
        (open_remote_channel(&network->fd, &network->far_fd, err) < 0 ||
         open_remote_channel(&network->inspection_fd, &network->far_inspection_fd, err) < 0))
        return -1;
    if (fcntl(network->fd, F_SETFL, O_NONBLOCK) < 0)
        return error_set(err, errno, "cannot set up the gateway's channel");
    return 0;
}

static const char *first_variable(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return "";
}

static int check_proxy_url(const char *text, struct error *err)
{
    cleanup_url struct url url = { 0 };
    if (!*text || (url_parse(&url, text, err) == 0 && (!*url.scheme || streq(url.scheme, "http"))))
        return 0;
    error_set(err, 0, "network.proxy.url is not an http:// URL");
    return error_hint(err, "write it as http://[USER:PASSWORD@]HOST:PORT; SOCKS and TLS to the "
                           "proxy are not supported");
}

static int put_proxy(const struct run *run, struct buf *out, struct error *err)
{
    static const char *const for_tls[] = { "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                           NULL };
    static const char *const for_plain[] = { "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY",
                                             NULL };
    static const char *const for_bypass[] = { "no_proxy", "NO_PROXY", NULL };
    const struct policy *policy = run->policy;
    const char *url = policy->network.proxy.url;
    /* The variables tell of this machine's network only. */
    if (!url && (run->network->is_remote || policy_lock_on(policy, "network.proxy.url")))
        url = "";
    buf_put_string(out, url ? url : first_variable(for_tls));
    buf_put_string(out, url ? url : first_variable(for_plain));
    /* The variable goes with the variables: it cannot lead round a proxy that the policy sets. */
    bool bypasses = !url && !policy_lock_on(policy, "network.proxy.bypass");
    buf_put_string(out, bypasses ? first_variable(for_bypass) : "");
    return url ? check_proxy_url(url, err) : 0;
}

int network_set_up(struct run *run, const struct authority *authority, struct error *err)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_blob(&body, authority->pem.at, authority->pem.left);
    if (put_proxy(run, &body, err) < 0 || network_read_extra_roots(run, err) < 0)
        return -1;
    cleanup_fd int policy_fd = policy_pack_file(run->policy, POLICY_NETWORK, err);
    if (policy_fd < 0)
        return -1;
    if (gateway_send(run->network->fd, GATEWAY_SETUP, &body, policy_fd) == 0)
        return 0;
    /* A gateway that has gone may have said why. */
    return errno == EPIPE || errno == ECONNRESET
               ? serve(run, err)
               : error_set(err, errno, "cannot set up the gateway");
}

int network_wait(struct run *run, bool (*done)(const struct run_network *network), int timeout_ms,
                 struct error *err)
{
    struct pollfd wait = { .fd = run->network->fd, .events = POLLIN };
    int64_t deadline_ms = clock_now_ms() + timeout_ms;
    while (!done(run->network)) {
        int64_t left_ms = deadline_ms - clock_now_ms();
        if (left_ms <= 0 || TEMP_FAILURE_RETRY(poll(&wait, 1, (int)left_ms)) <= 0)
            return error_set(err, 0, "the gateway does not answer");
        if (serve(run, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_ready(const struct run_network *network)
{
    return network->ready;
}

int network_await_ready(struct run *run, struct error *err)
{
    struct run_network *network = run->network;
    int started = network->is_remote ? run->tier->start_gateway(run, network->far_fd,
                                                                network->far_inspection_fd, err)
                                     : 0;
    if (started < 0)
        return -1;
    close_fd(&network->far_fd);
    close_fd(&network->far_inspection_fd);
    if (network_wait(run, is_ready, START_TIMEOUT_MS, err) < 0)
        return -1;
    if (!run->events)
        return 0;
    network->readable = event_new(run->events, network->fd, EV_READ | EV_PERSIST, on_readable, run);
    if (!network->readable || event_add(network->readable, NULL) < 0)
        return error_set(err, errno, "cannot listen to the gateway");
    return 0;
}

static bool has_left(const struct run_network *network)
{
    return !network->ready;
}

void network_stop(struct run *run)
{
    struct run_network *network = run->network;
    if (!network)
        return;
    /* It sends its last counts before it goes. */
    struct error err = { 0 };
    network->finishing = true;
    int timeout_ms = network->is_remote ? START_TIMEOUT_MS : STOP_TIMEOUT_MS;
    if (network->ready && shutdown(network->fd, SHUT_WR) == 0 &&
        network_wait(run, has_left, timeout_ms, &err) < 0 && network->has_traffic)
        say("the record may lack the last network events: %s", err.message);
    if (network->pid > 0 && kill(network->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(network->pid, NULL, 0));
    if (network->readable)
        event_free(network->readable);
    resolver_release(network->resolver);
    close_fd(&network->fd);
    close_fd(&network->cell_fd);
    close_fd(&network->inspection_fd);
    close_fd(&network->far_fd);
    close_fd(&network->far_inspection_fd);
    buf_free(&network->extra_roots);
    free(take_ptr(&run->network));
}
