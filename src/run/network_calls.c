/* Serves what the gateway sends. It reads hostile bytes all day, so none of it is trusted. */
#include "run/network_parts.h"

#include "base/fs.h"
#include "policy/url.h"
#include "record/event.h"
#include "run/ask.h"
#include "run/credentials.h"

enum { MAX_OPEN_ASKS = 8192, MAX_TEXT = 4096 };

static int malformed(struct error *err)
{
    return error_set(err, 0, "malformed message");
}

static int reply(const struct run *run, const struct buf *body, struct error *err)
{
    if (!run->network->finishing && gateway_send(run->network->fd, GATEWAY_REPLY, body, -1) < 0)
        return error_set(err, errno, "cannot answer it");
    return 0;
}

static int on_ready(void *context, struct message *message, struct error *err)
{
    (void)message, (void)err;
    ((struct run *)context)->network->ready = true;
    return 0;
}

static int on_failed(void *context, struct message *message, struct error *err)
{
    ((struct run *)context)->network->ready = false;
    return error_unpack(err, &message->body);
}

static int on_bye(void *context, struct message *message, struct error *err)
{
    (void)message;
    struct run_network *network = ((struct run *)context)->network;
    network->ready = false;
    return network->finishing ? 0 : error_set(err, 0, "it has left");
}

static int on_event(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    struct record_event_copy copy;
    if (!record_event_unpack(&copy, &message->body) || copy.event.kind != RECORD_NET)
        return malformed(err);
    if (run->network->report)
        return 0;
    cleanup_free char *target = run_secrets_blank(run, copy.event.target);
    cleanup_free char *detail = run_secrets_blank(run, copy.event.detail);
    cleanup_free char *hint = run_secrets_blank(run, copy.event.hint);
    copy.event.target = target;
    copy.event.detail = detail;
    copy.event.hint = hint;
    run->network->has_traffic = true;
    run_record(run, &copy.event);
    return 0;
}

static int on_want_roots(void *context, struct message *message, struct error *err)
{
    (void)message;
    struct run *run = context;
    if (run->network->roots_sent)
        return malformed(err);
    run->network->roots_sent = true;
    if (run->network->finishing)
        return 0;
    cleanup_buf struct buf roots = BUF_INIT(GATEWAY_MAX_TRUST_BYTES);
    network_put_roots(run, &roots);
    cleanup_fd int fd = fs_memory_file("roots", buf_text(&roots), roots.length);
    if (fd < 0 || gateway_send(run->network->fd, GATEWAY_ROOTS, NULL, fd) < 0)
        return error_set(err, errno, "cannot send it the trusted authorities");
    return 0;
}

static int on_step(void *context, struct message *message, struct error *err)
{
    struct run_network *network = ((struct run *)context)->network;
    struct cursor *in = &message->body;
    uint8_t passed;
    uint8_t last;
    char texts[3][MAX_TEXT];
    if (!network->report || !cursor_get_u8(in, &passed) || !cursor_get_u8(in, &last) ||
        !cursor_get_string(in, texts[0], MAX_TEXT) || !cursor_get_string(in, texts[1], MAX_TEXT) ||
        !cursor_get_string(in, texts[2], MAX_TEXT))
        return malformed(err);
    if (*texts[0])
        network->report(network->report_context,
                        &(struct network_step){ texts[0], passed, texts[1], texts[2] });
    if (last)
        network->diagnosis = !passed;
    return 0;
}

static int on_resolve(void *context, struct message *message, struct error *err)
{
    struct run_network *network = ((struct run *)context)->network;
    uint64_t id;
    struct cursor text;
    char host[HOST_SIZE];
    if (!cursor_get_u64(&message->body, &id) || !cursor_get_blob(&message->body, &text) ||
        !host_normalise(text, host))
        return malformed(err);
    if (!network->finishing)
        resolver_ask(&network->resolver, network->fd, id, host);
    return 0;
}

static int on_who_listens(void *context, struct message *message, struct error *err)
{
    uint64_t id;
    uint16_t port;
    if (!cursor_get_u64(&message->body, &id) || !cursor_get_u16(&message->body, &port))
        return malformed(err);
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_u8(&body, (uint8_t)network_who_listens(port));
    return reply(context, &body, err);
}

struct open_ask {
    struct run *run;
    uint64_t id;
};

static void on_answer(void *context, const struct ask_answer *answer)
{
    cleanup_free struct open_ask *ask = context;
    if (!ask->run->network)
        return;
    ask->run->network->open_asks--;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, ask->id);
    buf_put_u8(&body, answer->allowed);
    buf_put_u8(&body, answer->lasting);
    buf_put_u8(&body, answer->read_only);
    buf_put_string(&body, answer->allowed ? NULL : answer->why);
    struct error err = { 0 };
    if (reply(ask->run, &body, &err) < 0) {
        error_wrap(&err, "the gateway failed");
        run_fail(ask->run, &err);
    }
}

static void put_question(struct run *run, uint64_t id, const struct ask_question *question)
{
    struct run_network *network = run->network;
    struct open_ask *ask = xmalloc(sizeof *ask);
    *ask = (struct open_ask){ run, id };
    if (++network->open_asks > MAX_OPEN_ASKS || network->finishing || network->report)
        on_answer(ask, &(struct ask_answer){ .why = "too many questions are open" });
    else
        run_ask(run, question, on_answer, ask);
}

static int on_ask(void *context, struct message *message, struct error *err)
{
    struct cursor *in = &message->body;
    uint64_t id;
    uint8_t flags[3];
    cleanup_free char *subject = NULL;
    cleanup_free char *tried = NULL;
    cleanup_free char *rule = NULL;
    if (!cursor_get_u64(in, &id) || !cursor_get(in, flags, sizeof flags) ||
        !cursor_dup_string(in, &subject) || !cursor_dup_string(in, &tried) ||
        !cursor_dup_string(in, &rule))
        return malformed(err);
    cleanup_free char *detail = *tried ? run_secrets_blank(context, tried) : NULL;
    put_question(context, id,
                 &(struct ask_question){
                     .kind = flags[0] ? ASK_PORT : ASK_HOST,
                     .subject = subject,
                     .detail = detail,
                     .rule = rule,
                     .offer_read_only = flags[1],
                     .is_read = flags[2],
                 });
    return 0;
}

int network_serve_one(struct run *run, struct error *err)
{
    static const struct message_rule rules[] = {
        [GATEWAY_READY] = { 0, 0, on_ready },
        [GATEWAY_FAILED] = { sizeof(struct error) + 16, 0, on_failed },
        [GATEWAY_BYE] = { 0, 0, on_bye },
        [GATEWAY_EVENT] = { RECORD_EVENT_MAX, 0, on_event },
        [GATEWAY_WANT_ROOTS] = { 0, 0, on_want_roots },
        [GATEWAY_STEP] = { 3 * MAX_TEXT, 0, on_step },
        [GATEWAY_RESOLVE] = { 12 + HOST_SIZE, 0, on_resolve },
        [GATEWAY_WHO_LISTENS] = { 10, 0, on_who_listens },
        [GATEWAY_ASK] = { CHANNEL_MAX_BODY, 0, on_ask },
    };
    return channel_dispatch(run->network->fd, rules, ARRAY_SIZE(rules), run, err);
}
