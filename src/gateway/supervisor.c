/* The gateway's way to its supervisor. */
#include "gateway/supervisor.h"

#include "base/map.h"
#include "gateway/mailbox.h"

static struct mailbox box;
static struct map calls;
static uint64_t last_id;

void supervisor_open(const struct message_rule *rules, size_t rule_count)
{
    mailbox_open(&box, GATEWAY_FD_SUPERVISOR, rules, rule_count, true);
}

void supervisor_send(enum from_gateway type, const struct buf *body)
{
    mailbox_send(&box, (uint8_t)type, body);
}

void supervisor_send_last(enum from_gateway type, const struct buf *body)
{
    supervisor_send(type, body);
    mailbox_drain(&box);
}

void supervisor_call(struct call *call, enum from_gateway type, const struct buf *arguments)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    call->id = ++last_id;
    map_insert(&calls, &call->id, sizeof call->id)->value = call;
    buf_put_u64(&body, call->id);
    buf_put(&body, arguments->data, arguments->length);
    supervisor_send(type, &body);
}

void supervisor_cancel(struct call *call)
{
    if (call->id)
        map_erase(&calls, &call->id, sizeof call->id);
    call->id = 0;
}

int supervisor_on_reply(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    if (!cursor_get_u64(&message->body, &id))
        return error_set(err, 0, "malformed reply");
    struct call *call = map_erase(&calls, &id, sizeof id);
    if (call) {
        call->id = 0;
        call->done(call, message->body);
    }
    return 0;
}
