/* The gateway's end of the channel for inspection. */
#include "gateway/inspect/state.h"

#include "gateway/inspect/inspection.h"
#include "gateway/inspector.h"
#include "gateway/post.h"

#include <event2/event.h>

enum { POST_PIECE = 16 * 1024 };

struct inspector inspector;

static int malformed(struct error *err)
{
    return error_set(err, 0, "the supervisor sent a malformed message about credentials");
}

static bool get_place(struct cursor *in, struct place *place)
{
    return cursor_dup_string(in, &place->host) && cursor_dup_string(in, &place->path);
}

static struct key *get_key(struct cursor *in)
{
    uint32_t index;
    return cursor_get_u32(in, &index) && index < inspector.key_count ? inspector.keys[index] : NULL;
}

static int on_key(void *context, struct message *message, struct error *err)
{
    struct cursor *in = &message->body;
    uint8_t flags;
    (void)context;
    if (inspector.key_count == INSPECT_MAX_KEYS || !cursor_get_u8(in, &flags))
        return malformed(err);
    struct key *key = inspector.keys[inspector.key_count++] = xcalloc(1, sizeof *key);
    key->flags = flags;
    if (!cursor_dup_string(in, &key->name) || !cursor_dup_string(in, &key->rule) ||
        !cursor_dup_string(in, &key->placeholder) || !*key->placeholder ||
        !cursor_dup_string(in, &key->header))
        return malformed(err);
    while (in->left) {
        struct place place;
        if (!get_place(in, &place))
            return malformed(err);
        struct policy_credential *scope = ARRAY_PUSH(key->places, key->place_count);
        strv_push(&scope->hosts, place.host);
        if (*place.path)
            strv_add(&scope->paths, place.path);
        free(place.path);
    }
    return 0;
}

static void note_answer(struct key *key)
{
    key->asked = false;
    free(take_ptr(&key->why));
    free(take_ptr(&key->hint));
}

static int on_value(void *context, struct message *message, struct error *err)
{
    struct key *key = get_key(&message->body);
    uint64_t expires;
    (void)context;
    if (!key || !cursor_get_u64(&message->body, &expires))
        return malformed(err);
    note_answer(key);
    key->expires = (int64_t)expires;
    for (size_t i = 0; i < KEY_VALUES; i++) {
        cleanup_free char *old = take_ptr(&key->values[i]);
        if (!cursor_dup_string(&message->body, &key->values[i]))
            return malformed(err);
        key->version += !old || !streq(old, key->values[i]);
    }
    return 0;
}

static int on_no_value(void *context, struct message *message, struct error *err)
{
    struct key *key = get_key(&message->body);
    (void)context;
    if (!key)
        return malformed(err);
    note_answer(key);
    if (!cursor_dup_string(&message->body, &key->why) ||
        !cursor_dup_string(&message->body, &key->hint))
        return malformed(err);
    return 0;
}

static int on_secret(void *context, struct message *message, struct error *err)
{
    struct cursor *in = &message->body;
    struct secret *secret = ARRAY_PUSH(inspector.secrets, inspector.secret_count);
    uint8_t kind;
    (void)context;
    if (!cursor_get_u8(in, &kind) || kind > SECRET_HIDDEN ||
        !cursor_dup_string(in, &secret->name) || !cursor_dup_string(in, &secret->value) ||
        !cursor_dup_string(in, &secret->placeholder))
        return malformed(err);
    secret->kind = kind;
    matcher_add(&inspector.matcher, secret->value, inspector.secret_count - 1);
    return 0;
}

static int on_model_host(void *context, struct message *message, struct error *err)
{
    char *host;
    (void)context;
    if (!cursor_dup_string(&message->body, &host))
        return malformed(err);
    strv_push(&inspector.model_hosts, host);
    return 0;
}

static int on_closed(void *context, struct message *message, struct error *err)
{
    (void)context;
    struct place *place = ARRAY_PUSH(inspector.closed, inspector.closed_count);
    return get_place(&message->body, place) ? 0 : malformed(err);
}

static int on_ready(void *context, struct message *message, struct error *err)
{
    uint8_t has_more, has_tool_rules;
    (void)context;
    if (!cursor_get_u8(&message->body, &has_more) ||
        !cursor_get_u8(&message->body, &has_tool_rules))
        return malformed(err);
    inspector.ready = true;
    inspector.load = has_more ? ERRAND_OPEN : ERRAND_DONE;
    inspector.has_tool_rules = has_tool_rules;
    return 0;
}

static int on_secrets_end(void *context, struct message *message, struct error *err)
{
    (void)context, (void)message, (void)err;
    inspector.load = ERRAND_DONE;
    return 0;
}

static int on_searched(void *context, struct message *message, struct error *err)
{
    (void)context;
    for (uint32_t index; cursor_get_u32(&message->body, &index);) {
        if (index >= inspector.secret_count || inspector.secrets[index].kind != SECRET_HIDDEN)
            return malformed(err);
        inspector.secrets[index].kind = SECRET_HARMLESS;
    }
    inspector.search = ERRAND_DONE;
    return 0;
}

static void on_posted(void *context, int status, struct cursor body, const char *failure)
{
    cleanup_free uint64_t *id = context;
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&message, *id);
    for (struct cursor piece;
         body.left &&
         cursor_get_part(&body, body.left < POST_PIECE ? body.left : POST_PIECE, &piece);
         buf_truncate(&message, sizeof *id)) {
        buf_put(&message, piece.at, piece.left);
        outbox_send(&inspector.outbox, INSPECT_POST_PART, &message);
    }
    buf_put_u16(&message, (uint16_t)status);
    buf_put_string(&message, failure);
    outbox_send(&inspector.outbox, INSPECT_POST_END, &message);
}

static int on_post(void *context, struct message *message, struct error *err)
{
    struct cursor *in = &message->body;
    cleanup_free uint64_t *id = xmalloc(sizeof *id);
    cleanup_free char *url = NULL;
    cleanup_free char *content_type = NULL;
    struct cursor body;
    (void)context;
    if (!cursor_get_u64(in, id) || !cursor_dup_string(in, &url) ||
        !cursor_dup_string(in, &content_type) || !cursor_get_blob(in, &body))
        return malformed(err);
    gateway_post(url, content_type, body, on_posted, take_ptr(&id));
    return 0;
}

static int on_tool_answer(void *context, struct message *message, struct error *err)
{
    uint64_t id;
    (void)context;
    if (!cursor_get_u64(&message->body, &id))
        return malformed(err);
    tools_take_answer(id, message->body);
    return 0;
}

static const struct message_rule from_supervisor[] = {
    [INSPECT_KEY] = { .max_length = CHANNEL_MAX_BODY, .handle = on_key },
    [INSPECT_VALUE] = { .max_length = CHANNEL_MAX_BODY, .handle = on_value },
    [INSPECT_NO_VALUE] = { .max_length = CHANNEL_MAX_BODY, .handle = on_no_value },
    [INSPECT_SECRET] = { .max_length = CHANNEL_MAX_BODY, .handle = on_secret },
    [INSPECT_MODEL_HOST] = { .max_length = CHANNEL_MAX_BODY, .handle = on_model_host },
    [INSPECT_CLOSED] = { .max_length = CHANNEL_MAX_BODY, .handle = on_closed },
    [INSPECT_READY] = { .max_length = 2, .handle = on_ready },
    [INSPECT_SECRETS_END] = { .max_length = 0, .handle = on_secrets_end },
    [INSPECT_SEARCHED] = { .max_length = CHANNEL_MAX_BODY, .handle = on_searched },
    [INSPECT_POST] = { .max_length = CHANNEL_MAX_BODY, .handle = on_post },
    [INSPECT_TOOL_ANSWER] = { .max_length = CHANNEL_MAX_BODY, .handle = on_tool_answer },
};

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct error err = { 0 };
    (void)what, (void)context;
    int result = channel_dispatch(fd, from_supervisor, ARRAY_SIZE(from_supervisor), NULL, &err);
    if (result < 0)
        error_print(&err);
    if (result <= 0)
        _exit(result < 0); /* the supervisor ends the run, if it is still there */
    lanes_wake();
}

int inspect_start(struct event_base *events, const struct policy *policy, int channel_fd,
                  struct error *err)
{
    inspector.events = events;
    inspector.policy = policy;
    POLICY_FOREACH (rule, &policy->network.allow)
        if (json_is_string(json_object_get(rule->net->internal, "mcp")))
            *ARRAY_PUSH(inspector.mcp_servers, inspector.mcp_server_count) = rule->net;
    struct event *readable = event_new(events, channel_fd, EV_READ | EV_PERSIST, on_readable, NULL);
    if (!readable || event_add(readable, NULL) < 0)
        return error_set(err, errno, "cannot watch the channel for credentials");
    return outbox_open(&inspector.outbox, events, channel_fd, err);
}

bool inspector_errand_done(enum errand *errand, enum inspect_to_supervisor request)
{
    if (*errand == ERRAND_OPEN) {
        outbox_send(&inspector.outbox, (uint8_t)request, NULL);
        *errand = ERRAND_SENT;
    }
    return *errand == ERRAND_DONE;
}

void inspector_ask_value(struct key *key, bool rejected)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    uint32_t index = 0;
    if (key->asked)
        return;
    while (inspector.keys[index] != key)
        index++;
    buf_put_u32(&message, index);
    buf_put_u8(&message, rejected);
    outbox_send(&inspector.outbox, INSPECT_NEED_VALUE, &message);
    key->asked = true;
}

bool inspector_has_room(enum inspect_limit limit, uint64_t amount)
{
    uint64_t most = limit == LIMIT_UPLOAD ? inspector.policy->limits.upload_bytes
                                          : inspector.policy->limits.model_requests;
    if (!most || amount <= most - inspector.used[limit])
        return true;
    if (!inspector.limit_told[limit]) {
        cleanup_buf struct buf message = BUF_INIT(1);
        buf_put_u8(&message, (uint8_t)limit);
        outbox_send(&inspector.outbox, INSPECT_LIMIT, &message);
        inspector.limit_told[limit] = true;
    }
    return false;
}

bool inspector_spend(enum inspect_limit limit, uint64_t amount)
{
    if (!inspector_has_room(limit, amount))
        return false;
    inspector.used[limit] += amount;
    return true;
}

const char *inspect_raw_upload(size_t length)
{
    return inspector_spend(LIMIT_UPLOAD, length) ? NULL : inspect_limit_rule(LIMIT_UPLOAD);
}
