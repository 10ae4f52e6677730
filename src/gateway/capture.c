/* The gateway's presence in the cell. */
#include "gateway/capture.h"

#include "base/netwire.h"
#include "gateway/admission.h"
#include "gateway/dns.h"
#include "gateway/gateway.h"
#include "gateway/intake.h"
#include "gateway/listener.h"
#include "gateway/mailbox.h"
#include "gateway/names.h"
#include "gateway/publish.h"

enum { DNS_BATCH = 32, MAX_WAITING = 4096 };

struct connect_call {
    uint64_t id;
    struct admission admission;
};

static struct mailbox box;
static size_t waiting_count;

void capture_send(uint8_t type, const struct buf *body)
{
    mailbox_send(&box, type, body);
}

/* Every name gets an address, allowed or not, and no query goes any further. */
static void on_query(int fd, short what, void *context)
{
    (void)what, (void)context;
    for (int i = 0; i < DNS_BATCH; i++) {
        uint8_t packet[DNS_MAX_MESSAGE];
        struct sockaddr_storage from;
        socklen_t from_length = sizeof from;
        ssize_t got =
            recvfrom(fd, packet, sizeof packet, 0, (struct sockaddr *)&from, &from_length);
        struct dns_query query;
        if (got < 0)
            return;
        if (!dns_parse_query(cursor_of(packet, (size_t)got), &query))
            continue;
        cleanup_buf struct buf answer = BUF_INIT(DNS_MAX_MESSAGE);
        dns_put_answer(&answer, &query,
                       query.wants_ipv4 && *query.host
                           ? names_address(query.host, gateway.policy->network.public_addresses)
                           : 0);
        sendto(fd, answer.data, answer.length, 0, (struct sockaddr *)&from, from_length);
    }
}

static void on_accepted(struct listener *listener, int fd)
{
    (void)listener;
    intake_accept(fd);
}

static int on_sockets(void *context, struct message *message, struct error *err)
{
    (void)context;
    static struct listener listener = { .accepted = on_accepted };
    static struct event *queries;
    if (queries)
        return error_set(err, 0, "the cell sent its sockets twice");
    queries = gateway_event(take_fd(&message->fds[0]), EV_READ | EV_PERSIST, on_query, NULL);
    gateway_watch(queries);
    listener_open(&listener, take_fd(&message->fds[1]));
    return 0;
}

static void send_verdict(uint64_t id, bool admitted, bool lasting)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_u32(&body, admitted ? 0 : ECONNREFUSED);
    buf_put_u8(&body, lasting);
    capture_send(NETWIRE_VERDICT, &body);
}

static void on_admitted(struct later *later)
{
    struct connect_call *call = CONTAINER_OF(later, struct connect_call, admission.done);
    const struct admission *admission = &call->admission;
    send_verdict(call->id, admission->admitted,
                 admission->admitted && admission->service == SERVE_HTTP);
    admission_free(&call->admission);
    waiting_count--;
    free(call);
}

static int on_may_connect(void *context, struct message *message, struct error *err)
{
    (void)context;
    cleanup_free struct connect_call *call = xcalloc(1, sizeof *call);
    struct endpoint *to = &call->admission.to;
    struct address address;
    if (!cursor_get_u64(&message->body, &call->id) ||
        !cursor_get(&message->body, &address, sizeof address) ||
        !cursor_get_u16(&message->body, &to->port))
        return error_set(err, 0, "malformed message from the cell");
    if (!to->port || !names_host(&address, to->host) || waiting_count >= MAX_WAITING) {
        send_verdict(call->id, false, false);
        return 0;
    }
    waiting_count++;
    call->admission.done.run = on_admitted;
    admission_start(&call->admission, BEFORE_CONNECT);
    call = NULL;
    return 0;
}

void capture_open(void)
{
    static const struct message_rule rules[] = {
        [NETWIRE_SOCKETS] = { 0, 2, on_sockets },
        [NETWIRE_MAY_CONNECT] = { 8 + NETWIRE_PREAMBLE_SIZE, 0, on_may_connect },
        [NETWIRE_DIALLED] = { 8, 1, publish_on_dialled },
        [NETWIRE_DIAL_FAILED] = { 12, 0, publish_on_dialled },
    };
    mailbox_open(&box, GATEWAY_FD_CELL, rules, ARRAY_SIZE(rules), false);
}
