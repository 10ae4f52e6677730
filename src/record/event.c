/* Carries events between riegel's processes. */
#include "record/event.h"

#include <string.h>

const char *record_kind_name(enum record_kind kind)
{
    static const char *const names[RECORD_KINDS] = {
        [RECORD_RUN] = "run",         [RECORD_FILE] = "file", [RECORD_NET] = "net",
        [RECORD_COMMAND] = "command", [RECORD_TOOL] = "tool", [RECORD_ASK] = "ask",
    };
    return names[kind];
}

const char *record_decision_name(enum record_decision decision)
{
    static const char *const names[RECORD_DECISIONS] = {
        [RECORD_ALLOW] = "allow", [RECORD_DENY] = "deny",     [RECORD_HOLD] = "hold",
        [RECORD_HIDE] = "hide",   [RECORD_REDACT] = "redact", [RECORD_NOTE] = "note",
        [RECORD_LIMIT] = "limit",
    };
    return names[decision];
}

void record_event_pack(const struct record_event *event, struct buf *out)
{
    const char *texts[] = { event->target, event->rule, event->hint, event->detail };
    buf_put_u8(out, (uint8_t)event->kind);
    buf_put_u8(out, (uint8_t)event->decision);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        buf_put_blob(out, texts[i], texts[i] ? strnlen(texts[i], RECORD_TEXT_MAX) : 0);
    buf_put_u64(out, event->count);
    buf_put_u64(out, event->bytes_sent);
    buf_put_u64(out, event->bytes_received);
}

bool record_event_unpack(struct record_event_copy *copy, struct cursor *in)
{
    uint8_t kind;
    uint8_t decision;
    if (!cursor_get_u8(in, &kind) || kind >= RECORD_KINDS || !cursor_get_u8(in, &decision) ||
        decision >= RECORD_DECISIONS)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(copy->texts); i++)
        if (!cursor_get_string(in, copy->texts[i], sizeof copy->texts[i]))
            return false;
    copy->event = (struct record_event){
        .kind = kind,
        .decision = decision,
        .target = copy->texts[0],
        .rule = copy->texts[1],
        .hint = copy->texts[2],
        .detail = copy->texts[3],
    };
    return cursor_get_u64(in, &copy->event.count) && cursor_get_u64(in, &copy->event.bytes_sent) &&
           cursor_get_u64(in, &copy->event.bytes_received);
}
