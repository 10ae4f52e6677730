/* Takes a new connection from the cell, and hands it to what serves it. */
#include "gateway/intake.h"

#include "base/netwire.h"
#include "base/text.h"
#include "gateway/admission.h"
#include "gateway/answer.h"
#include "gateway/client.h"
#include "gateway/client_hello.h"
#include "gateway/gateway.h"
#include "gateway/http1.h"
#include "gateway/names.h"
#include "gateway/tally.h"
#include "gateway/tls.h"
#include "gateway/tunnel.h"

#include <openssl/ssl.h>

#define HTTP2_PREFACE_START "PRI * HTTP/2.0\r\n"

enum { PATIENT_MS = 120000, IMPATIENT_MS = 5000, MAX_EARLY_BYTES = CLIENT_HELLO_MAX + 1 };

struct intake {
    struct link *link;
    struct admission admission;
    void (*read)(struct intake *intake); /* what to do with input; NULL while a verdict is due */
};

static void release(struct intake *intake)
{
    admission_free(&intake->admission);
    free(intake);
}

static void destroy(struct intake *intake, void (*end_link)(struct link *))
{
    end_link(intake->link);
    release(intake);
}

static void refuse(struct intake *intake, const char *rule, const char *why, const char *hint)
{
    tally_connection(&intake->admission.to, RECORD_DENY, rule, why, hint);
    destroy(intake, link_break);
}

static struct cursor early_bytes(const struct intake *intake, size_t most)
{
    size_t length = evbuffer_get_length(intake->link->in);
    length = length < most ? length : most;
    return cursor_of(evbuffer_pullup(intake->link->in, (ev_ssize_t)length), length);
}

static void wait_for_more(struct intake *intake)
{
    if (intake->link->eof)
        destroy(intake, link_close);
}

static void start_tunnel(struct intake *intake)
{
    const struct admission *admission = &intake->admission;
    struct dial_plan plan = {
        .to = admission->to,
        .kind = admission->service == SERVE_FORWARD ? DIAL_FORWARD : DIAL_STREAM,
        .private_ok = admission->verdict.private_ok,
    };
    tunnel_outward(intake->link, &plan, admission->verdict.rule);
    release(intake);
}

static void read_client_hello(struct intake *intake)
{
    const char *host = intake->admission.to.host;
    char name[HOST_SIZE];
    struct address address;
    enum client_hello result = client_hello_parse(early_bytes(intake, MAX_EARLY_BYTES), name);
    if (result == CLIENT_HELLO_INCOMPLETE)
        wait_for_more(intake);
    else if (result == CLIENT_HELLO_BAD)
        refuse(intake, RULE_PROTOCOL, "the rule is for TLS, and what was sent is not TLS",
               INTAKE_HINT_TCP);
    else if (*name ? !host_equal(name, host) : !address_parse(host, &address))
        refuse(intake, RULE_FRONTING, "the TLS server name is not the host that was connected to",
               "connect to the host by its name");
    else
        start_tunnel(intake);
}

static void start_http(struct intake *intake, bool http2)
{
    SSL *ssl = intake->link->ssl;
    struct arrival arrival = {
        .to = intake->admission.to,
        .tls = ssl != NULL,
        .proxy = intake->admission.service == SERVE_PROXY,
    };
    const char *asked = ssl ? SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name) : NULL;
    char name[HOST_SIZE];
    arrival.fronted = asked && (!host_normalise(cursor_of(asked, strlen(asked)), name) ||
                                !host_equal(name, arrival.to.host));
    (http2 ? http2_client_start : http1_client_start)(intake->link, &arrival);
    release(intake);
}

static void read_handshake(struct intake *intake)
{
    if (link_is_handshaking(intake->link))
        wait_for_more(intake);
    else
        start_http(intake, tls_chose_http2(intake->link->ssl));
}

static void read_first_bytes(struct intake *intake)
{
    struct cursor start = early_bytes(intake, strlen(HTTP2_PREFACE_START));
    if (start.left && *start.at == TLS_HANDSHAKE_RECORD) {
        intake->read = read_handshake;
        link_set_timer(intake->link, PATIENT_MS);
        link_start_tls(intake->link, tls_toward_cell(intake->admission.to.host));
    } else if (start.left && memcmp(start.at, HTTP2_PREFACE_START, start.left) != 0) {
        start_http(intake, false);
    } else if (cursor_equals(start, HTTP2_PREFACE_START)) {
        start_http(intake, true);
    } else {
        wait_for_more(intake);
    }
}

static void on_admitted(struct later *later)
{
    struct intake *intake = CONTAINER_OF(later, struct intake, admission.done);
    const struct admission *admission = &intake->admission;
    if (!admission->admitted) {
        destroy(intake, link_break);
    } else if (admission->service == SERVE_TCP || admission->service == SERVE_FORWARD) {
        start_tunnel(intake);
    } else {
        bool expected =
            admission->verdict.decision == POLICY_ALLOW && port_is_web(admission->to.port);
        intake->read = admission->service == SERVE_TLS ? read_client_hello : read_first_bytes;
        link_set_timer(intake->link, expected ? PATIENT_MS : IMPATIENT_MS);
        link_resume(intake->link);
        intake->read(intake);
    }
}

static void admit(struct intake *intake, enum admission_stage stage, void (*done)(struct later *))
{
    admission_free(&intake->admission);
    intake->admission = (struct admission){ .to = intake->admission.to, .done.run = done };
    intake->read = NULL;
    link_set_timer(intake->link, 0);
    admission_start(&intake->admission, stage);
}

static void read_preamble(struct intake *intake)
{
    struct cursor preamble = early_bytes(intake, NETWIRE_PREAMBLE_SIZE);
    struct endpoint *to = &intake->admission.to;
    struct address address;
    if (!cursor_get(&preamble, &address, sizeof address) || !cursor_get_u16(&preamble, &to->port)) {
        wait_for_more(intake);
    } else if (!to->port || !names_host(&address, to->host)) {
        destroy(intake, link_break);
    } else {
        evbuffer_drain(intake->link->in, NETWIRE_PREAMBLE_SIZE);
        admit(intake, AFTER_CONNECT, on_admitted);
    }
}

static void on_input(void *owner)
{
    struct intake *intake = owner;
    if (intake->read)
        intake->read(intake);
}

static bool wants_input(void *owner)
{
    const struct intake *intake = owner;
    return intake->read != NULL;
}

static void on_broken(void *owner, const char *why)
{
    struct intake *intake = owner;
    if (intake->read == read_handshake && (strstr(why, "certificate") || strstr(why, "unknown ca")))
        tally_connection(
            &intake->admission.to, RECORD_DENY, RULE_PROTOCOL,
            "the program does not trust the gateway's certificate",
            "have it trust $SSL_CERT_FILE, or give the host's rule \"protocol\": \"tls\"");
    destroy(intake, link_close);
}

static void on_timeout(void *owner)
{
    struct intake *intake = owner;
    const struct admission *admission = &intake->admission;
    /* Browsers open spare connections, so silence toward an allowed host is no denial. */
    if (intake->read == read_first_bytes && admission->service == SERVE_HTTP)
        tally_connection(
            &admission->to, admission->verdict.decision == POLICY_ALLOW ? RECORD_NOTE : RECORD_DENY,
            admission->verdict.rule->name, "the program sent no request", INTAKE_HINT_TCP);
    destroy(intake, link_finish);
}

static const struct link_ops link_ops = { on_input, wants_input, NULL, on_broken, on_timeout };

void intake_accept(int fd)
{
    struct intake *intake = xcalloc(1, sizeof *intake);
    intake->read = read_preamble;
    intake->link = link_new(fd, true, &link_ops, intake);
    link_set_timer(intake->link, PATIENT_MS);
}

static void refuse_connect(struct intake *intake, const char *target, const struct refusal *refusal)
{
    cleanup_headers struct headers headers = { 0 };
    cleanup_buf struct buf body = BUF_INIT(ANSWER_MAX_BYTES);
    struct evbuffer *out = intake->link->out;
    answer_explain(target, refusal, &headers, &body);
    http1_put_text(out,
                   refusal->rule ? "HTTP/1.1 403 Forbidden\r\n" : "HTTP/1.1 502 Bad Gateway\r\n");
    http1_put_fields(out, &headers);
    http1_put_length(out, (int64_t)body.length);
    http1_put_text(out, "Connection: close\r\n\r\n");
    evbuffer_add(out, body.data, body.length);
    destroy(intake, link_finish);
}

static void on_connect_admitted(struct later *later)
{
    static const struct refusal nobody = { .why = "nothing on the host listens there" };
    struct intake *intake = CONTAINER_OF(later, struct intake, admission.done);
    const struct admission *admission = &intake->admission;
    if (!admission->admitted) {
        refuse_connect(intake, endpoint_text(admission->to.host, admission->to.port).text,
                       admission->refusal.rule ? &admission->refusal : &nobody);
        return;
    }
    http1_put_text(intake->link->out, "HTTP/1.1 200 Connection established\r\n\r\n");
    link_send(intake->link);
    admit(intake, AFTER_CONNECT, on_admitted);
}

void intake_proxy_connect(struct link *link, const char *authority)
{
    static const struct refusal malformed = { .rule = RULE_PROTOCOL,
                                              .why = "CONNECT needs HOST:PORT, over plain HTTP" };
    struct intake *intake = xcalloc(1, sizeof *intake);
    struct endpoint *to = &intake->admission.to;
    intake->link = link;
    link_hand_over(link, &link_ops, intake);
    if (!link->ssl &&
        host_parse_authority(cursor_of(authority, strlen(authority)), to->host, &to->port) &&
        to->port)
        admit(intake, BEFORE_CONNECT, on_connect_admitted);
    else
        refuse_connect(intake, "CONNECT", &malformed);
}
