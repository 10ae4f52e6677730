/* Keeps the run's credentials, and serves the gateway's inspection. */
#include "run/credentials_state.h"

#include "base/clock.h"
#include "base/text.h"
#include "policy/policy.h"
#include "record/event.h"
#include "run/steer.h"

#include <fcntl.h>
#include <inttypes.h>

/* The cell can provoke a 401 at will, and each one may run a command or spend a refresh token. */
enum { REREAD_BURST = 8, REREAD_INTERVAL_MS = 5000 };

struct post {
    post_callback *callback;
    void *context;
    struct buf body;
};

struct tool_query {
    struct run *run;
    uint64_t id;
};

struct run_credentials *credentials_of(struct run *run)
{
    if (!run->credentials) {
        run->credentials = xcalloc(1, sizeof *run->credentials);
        run->credentials->channel_fd = -1;
    }
    return run->credentials;
}

void credentials_send(struct run *run, enum inspect_to_gateway type, const struct buf *body)
{
    outbox_send(&credentials_of(run)->outbox, (uint8_t)type, body);
}

char *run_credential_disguise(struct run *run, const char *value)
{
    struct run_credentials *state = credentials_of(run);
    if (!*state->key)
        disguise_load_key(&run->places, state->key);
    return disguise(state->key, value);
}

static void put_place(struct buf *message, const struct credential_place *place)
{
    buf_put_string(message, place->host);
    buf_put_string(message, place->path);
}

struct run_credential *credential_add(struct run *run, const struct credential_provider *provider,
                                      const char *rule, unsigned flags)
{
    struct run_credentials *state = credentials_of(run);
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u8(&message, (uint8_t)flags);
    buf_put_string(&message, provider->name);
    buf_put_string(&message, rule);
    buf_put_string(&message, provider->placeholder);
    buf_put_string(&message, provider->header ? provider->header : "authorization");
    for (size_t i = 0; i < provider->place_count; i++)
        put_place(&message, &provider->places[i]);
    if (message.overflow || state->credential_count == INSPECT_MAX_KEYS) {
        state->failed = true;
        error_format(&state->failure, 0, "cannot add the credential %s", provider->name);
        error_format_hint(&state->failure,
                          "a run takes %d credentials, each with up to 32 KiB of hosts and paths",
                          INSPECT_MAX_KEYS);
        return NULL;
    }
    credentials_send(run, INSPECT_KEY, &message);
    struct run_credential *credential = xmalloc(sizeof *credential);
    *credential = (struct run_credential){
        .run = run,
        .index = (uint32_t)state->credential_count,
        .name = xstrdup(provider->name),
        .placeholder = xstrdup(provider->placeholder),
        .read = provider->read,
        .context = provider->context,
    };
    return *ARRAY_PUSH(state->credentials, state->credential_count) = credential;
}

void run_credential_add(struct run *run, const struct credential_provider *provider)
{
    credential_add(run, provider, "credentials.login", KEY_REREADABLE);
}

static void end_loading_if_done(struct run *run)
{
    struct run_credentials *state = run->credentials;
    for (size_t i = 0; i < state->credential_count; i++)
        if (state->credentials[i]->awaited)
            return;
    if (state->loading)
        credentials_send(run, INSPECT_SECRETS_END, NULL);
    state->loading = false;
}

static void send_answer(struct run_credential *credential, enum inspect_to_gateway type,
                        const struct buf *message)
{
    credentials_send(credential->run, type, message);
    credential->reading = false;
    credential->awaited = false;
    end_loading_if_done(credential->run);
}

static void send_values(struct run_credential *credential)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u32(&message, credential->index);
    buf_put_u64(&message, (uint64_t)credential->expires);
    for (size_t i = 0; i < KEY_VALUES; i++)
        buf_put_string(&message, credential->values[i]);
    send_answer(credential, INSPECT_VALUE, &message);
}

void run_credential_fail(struct run_credential *credential, const struct error *err)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_free char *why = xasprintf("riegel cannot get %s: %s", credential->name, err->message);
    buf_put_u32(&message, credential->index);
    buf_put_string(&message, why);
    buf_put_string(&message, err->hint);
    send_answer(credential, INSPECT_NO_VALUE, &message);
}

void credential_supply_all(struct run_credential *credential, const char *const values[KEY_VALUES],
                           int64_t expires)
{
    for (size_t i = 0; i < KEY_VALUES; i++) {
        struct error err = { 0 };
        if (!values[i] || strlen(values[i]) <= SECRET_MAX_LENGTH)
            continue;
        error_format(&err, 0, "its value is longer than %d bytes", SECRET_MAX_LENGTH);
        run_credential_fail(credential, &err);
        return;
    }
    for (size_t i = 0; i < KEY_VALUES; i++) {
        free(credential->values[i]);
        credential->values[i] = xstrdup(values[i] ? values[i] : "");
        secret_add(credential->run, SECRET_CREDENTIAL, credential->name, credential->values[i],
                   i == 0 ? credential->placeholder : NULL);
    }
    credential->expires = expires;
    send_values(credential);
}

void run_credential_supply(struct run_credential *credential, const char *value, int64_t expires)
{
    credential_supply_all(credential, (const char *[KEY_VALUES]){ value }, expires);
}

void run_model_host_add(struct run *run, const char *host)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&message, host);
    credentials_send(run, INSPECT_MODEL_HOST, &message);
}

void run_place_close(struct run *run, const struct credential_place *place)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    put_place(&message, place);
    credentials_send(run, INSPECT_CLOSED, &message);
}

void run_post(struct run *run, const char *url, const char *content_type, const struct buf *body,
              post_callback *callback, void *context)
{
    struct run_credentials *state = credentials_of(run);
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    uint64_t id = ++state->last_post;
    buf_put_u64(&message, id);
    buf_put_string(&message, url);
    buf_put_string(&message, content_type);
    buf_put_blob(&message, body->data, body->length);
    if (message.overflow) {
        callback(context, &(struct post_reply){ .failure = "the request is larger than 32 KiB" });
        return;
    }
    struct post *post = xmalloc(sizeof *post);
    *post = (struct post){ callback, context, BUF_INIT(INSPECT_MAX_POST) };
    map_insert(&state->posts, &id, sizeof id)->value = post;
    credentials_send(run, INSPECT_POST, &message);
}

static void free_post(void *pointer)
{
    struct post *post = pointer;
    buf_free(&post->body);
    free(post);
}

static int malformed(struct error *err)
{
    return error_set(err, 0, "the gateway sent a malformed message about credentials");
}

static int on_post_part(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    uint64_t id;
    const struct map_entry *entry = cursor_get_u64(&message->body, &id)
                                        ? map_find(&run->credentials->posts, &id, sizeof id)
                                        : NULL;
    if (!entry)
        return malformed(err);
    struct post *post = entry->value;
    buf_put(&post->body, message->body.at, message->body.left);
    return post->body.overflow ? malformed(err) : 0;
}

static int on_post_end(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    uint64_t id;
    uint16_t status;
    cleanup_free char *failure = NULL;
    if (!cursor_get_u64(&message->body, &id) || !cursor_get_u16(&message->body, &status) ||
        !cursor_dup_string(&message->body, &failure))
        return malformed(err);
    struct post *post = map_erase(&run->credentials->posts, &id, sizeof id);
    if (!post)
        return malformed(err);
    post->callback(post->context, &(struct post_reply){ status, buf_cursor(&post->body), failure });
    free_post(post);
    return 0;
}

static bool take_allowance(struct allowance *allowance)
{
    int64_t now_ms = clock_now_ms();
    if (allowance->used_until_ms < now_ms)
        allowance->used_until_ms = now_ms;
    if (allowance->used_until_ms > now_ms + (REREAD_BURST - 1) * REREAD_INTERVAL_MS)
        return false;
    allowance->used_until_ms += REREAD_INTERVAL_MS;
    return true;
}

static void read_credential(struct run_credential *credential, bool rejected)
{
    struct error err = { 0 };
    if (credential->reading)
        return;
    if (take_allowance(&credential->rereads[rejected])) {
        credential->reading = true;
        cleanup_free char *in_use =
            rejected && credential->values[0] ? xstrdup(credential->values[0]) : NULL;
        credential->read(credential->context, credential, in_use);
    } else if (credential->values[0]) {
        send_values(credential);
    } else {
        error_format(&err, 0, "reading it has failed several times in a row");
        error_format_hint(&err, "mend its source outside the cell, and try again in a few seconds");
        run_credential_fail(credential, &err);
    }
}

static int on_need_value(void *context, struct message *message, struct error *err)
{
    const struct run *run = context;
    uint32_t index;
    uint8_t rejected;
    if (!cursor_get_u32(&message->body, &index) || !cursor_get_u8(&message->body, &rejected) ||
        index >= run->credentials->credential_count)
        return malformed(err);
    read_credential(run->credentials->credentials[index], rejected);
    return 0;
}

static int on_need_secrets(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    struct run_credentials *state = run->credentials;
    (void)message;
    if (state->loaded)
        return malformed(err);
    state->loaded = state->loading = true;
    hidden_values_load(run);
    for (size_t i = 0; i < state->credential_count; i++)
        if (state->credentials[i]->awaited)
            read_credential(state->credentials[i], false);
    end_loading_if_done(run);
    return 0;
}

static int on_need_search(void *context, struct message *message, struct error *err)
{
    (void)message, (void)err;
    hidden_values_search(context);
    return 0;
}

static int on_limit(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    uint8_t limit;
    if (!cursor_get_u8(&message->body, &limit) || limit >= INSPECT_LIMITS ||
        run->credentials->limit_hit[limit])
        return malformed(err);
    run->credentials->limit_hit[limit] = true;
    cleanup_free char *detail =
        limit == LIMIT_UPLOAD ? xasprintf("the run reached limits.upload (%" PRIu64 " bytes)",
                                          run->policy->limits.upload_bytes)
                              : xasprintf("the run reached limits.model_requests (%" PRIu64 ")",
                                          run->policy->limits.model_requests);
    run_record(run, &(struct record_event){ .kind = RECORD_RUN,
                                            .decision = RECORD_LIMIT,
                                            .target = inspect_limit_rule(limit),
                                            .rule = inspect_limit_rule(limit),
                                            .detail = detail });
    return 0;
}

static void on_tool_answer(void *context, const struct buf *answer)
{
    cleanup_free struct tool_query *query = context;
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&message, query->id);
    buf_put(&message, answer->data, answer->length);
    credentials_send(query->run, INSPECT_TOOL_ANSWER, &message);
}

static int on_tool_query(void *context, struct message *message, struct error *err)
{
    cleanup_free struct tool_query *query = xmalloc(sizeof *query);
    query->run = context;
    if (!cursor_get_u64(&message->body, &query->id))
        return malformed(err);
    if (run_tools_judge(context, message->body, on_tool_answer, query, err) < 0)
        return -1;
    take_ptr(&query);
    return 0;
}

static const struct message_rule from_gateway[] = {
    [INSPECT_NEED_VALUE] = { .max_length = 5, .handle = on_need_value },
    [INSPECT_NEED_SECRETS] = { .max_length = 0, .handle = on_need_secrets },
    [INSPECT_NEED_SEARCH] = { .max_length = 0, .handle = on_need_search },
    [INSPECT_POST_PART] = { .max_length = CHANNEL_MAX_BODY, .handle = on_post_part },
    [INSPECT_POST_END] = { .max_length = CHANNEL_MAX_BODY, .handle = on_post_end },
    [INSPECT_LIMIT] = { .max_length = 1, .handle = on_limit },
    [INSPECT_TOOL_QUERY] = { .max_length = CHANNEL_MAX_BODY, .handle = on_tool_query },
};

int run_credentials_connect(struct run *run, int fd, struct error *err)
{
    struct run_credentials *state = credentials_of(run);
    state->channel_fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (run_serve(run, fd, "the gateway", from_gateway, ARRAY_SIZE(from_gateway), err) < 0)
        return -1;
    return outbox_open(&state->outbox, run->events, state->channel_fd, err);
}

static int begin(struct run *run, struct error *err)
{
    (void)err;
    credentials_of(run);
    sources_begin(run);
    return 0;
}

static int ready(struct run *run, struct error *err)
{
    struct run_credentials *state = run->credentials;
    const struct policy_steering *tools = &run->policy->tools;
    if (state->failed) {
        *err = state->failure;
        return -1;
    }
    bool has_more = hidden_values_prepare(run);
    for (size_t i = 0; i < state->credential_count; i++)
        has_more |= state->credentials[i]->awaited;
    cleanup_buf struct buf message = BUF_INIT(2);
    buf_put_u8(&message, has_more);
    buf_put_u8(&message, tools->deny.count || tools->ask.count || tools->otherwise != POLICY_ALLOW);
    credentials_send(run, INSPECT_READY, &message);
    return 0;
}

static void finish(struct run *run)
{
    struct run_credentials *state = run->credentials;
    if (!state)
        return;
    /* These limits refuse requests and leave the command running, so it fails in its own way. */
    if ((state->limit_hit[LIMIT_MODEL_REQUESTS] || state->limit_hit[LIMIT_UPLOAD]) &&
        run->exit_status > 0 && run->exit_status < RUN_EXIT_LIMIT)
        run->exit_status = RUN_EXIT_LIMIT;
    sources_free(run);
    hidden_values_free(run);
    outbox_close(&state->outbox);
    close_fd(&state->channel_fd);
    map_free_with(&state->posts, free_post);
    matcher_free(&state->matcher);
    for (size_t i = 0; i < state->credential_count; i++) {
        cleanup_free struct run_credential *credential = state->credentials[i];
        for (size_t value = 0; value < KEY_VALUES; value++)
            free(credential->values[value]);
        free(credential->name);
        free(credential->placeholder);
    }
    for (size_t i = 0; i < state->secret_count; i++)
        free(state->secrets[i].value);
    free(state->credentials);
    free(state->secrets);
    free(take_ptr(&run->credentials));
}

const struct run_part credentials_part = {
    .begin = begin, .prepare = sources_prepare, .ready = ready, .finish = finish
};
