/* Keeps the run's credentials and secrets, and serves the gateway's inspection. */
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

static struct run_credentials *state_of(struct run *run)
{
    if (!run->credentials) {
        run->credentials = xcalloc(1, sizeof *run->credentials);
        run->credentials->channel_fd = -1;
    }
    return run->credentials;
}

static void send_to_gateway(struct run *run, enum inspect_to_gateway type, const struct buf *body)
{
    outbox_send(&state_of(run)->outbox, (uint8_t)type, body);
}

char *run_credential_disguise(struct run *run, const char *value)
{
    struct run_credentials *state = state_of(run);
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
    struct run_credentials *state = state_of(run);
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
    send_to_gateway(run, INSPECT_KEY, &message);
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

static void take_out_of_environment(struct run *run, const char *value, const char *placeholder)
{
    for (size_t i = 0; i < run->plan.env.count; i++) {
        char **entry = &run->plan.env.items[i];
        cleanup_free char *made = NULL;
        size_t from = strcspn(*entry, "=");
        for (const char *at; (at = strstr(*entry + from, value));) {
            if (!placeholder)
                placeholder = made = run_credential_disguise(run, value);
            cleanup_free char *old = *entry;
            from = (size_t)(at - old) + strlen(placeholder);
            *entry = xasprintf("%.*s%s%s", (int)(at - old), old, placeholder, at + strlen(value));
        }
        if (made)
            placeholder = NULL;
    }
}

/* What people give a local server that wants no key. Redacting these would garble ordinary text. */
static bool is_dummy(const char *value)
{
    static const char *const words[] = { "anything", "changeme", "lm-studio", "localhost", "not-needed",
        "password", "placeholder", "whatever" };
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

void secret_add(struct run *run, enum secret_kind kind, const char *name, const char *value,
                const char *placeholder)
{
    struct run_credentials *state = state_of(run);
    if (strlen(value) < SECRET_MIN_LENGTH || strlen(value) > SECRET_MAX_LENGTH || is_dummy(value))
        return;
    if (kind == SECRET_CREDENTIAL)
        take_out_of_environment(run, value, placeholder);
    for (size_t i = 0; i < state->secret_count; i++)
        if (state->secrets[i].kind <= kind && streq(state->secrets[i].value, value))
            return;
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_free char *short_name = xstrndup(name, 1024);
    buf_put_u8(&message, (uint8_t)kind);
    buf_put_string(&message, short_name);
    buf_put_string(&message, value);
    buf_put_string(&message, placeholder && strlen(placeholder) == strlen(value) ? placeholder : "");
    send_to_gateway(run, INSPECT_SECRET, &message);
    *ARRAY_PUSH(state->secrets, state->secret_count) = (struct known_secret){ kind, xstrdup(value) };
}

void run_secret_add(struct run *run, const char *name, const char *value)
{
    secret_add(run, SECRET_CREDENTIAL, name, value, NULL);
}

const struct matcher *secrets_matcher(struct run *run)
{
    struct run_credentials *state = run->credentials;
    for (; state->matched_count < state->secret_count; state->matched_count++)
        matcher_add(&state->matcher, state->secrets[state->matched_count].value,
                    state->matched_count);
    return &state->matcher;
}

struct blanking {
    const struct known_secret *secrets;
    char *text;
};

static void on_secret_found(void *context, const struct match *match)
{
    const struct blanking *blanking = context;
    if (blanking->secrets[match->id].kind != SECRET_HARMLESS)
        matcher_blank((uint8_t *)blanking->text, match);
}

char *run_secrets_blank(struct run *run, const char *text)
{
    char *copy = xstrdup(text);
    if (run->credentials && run->credentials->secret_count)
        matcher_scan(secrets_matcher(run), cursor_of(copy, strlen(copy)), 0, on_secret_found,
                     &(struct blanking){ run->credentials->secrets, copy });
    return copy;
}

static void end_loading_if_done(struct run *run)
{
    struct run_credentials *state = run->credentials;
    for (size_t i = 0; i < state->credential_count; i++)
        if (state->credentials[i]->awaited)
            return;
    if (state->loading)
        send_to_gateway(run, INSPECT_SECRETS_END, NULL);
    state->loading = false;
}

static void send_answer(struct run_credential *credential, enum inspect_to_gateway type,
                        const struct buf *message)
{
    send_to_gateway(credential->run, type, message);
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
        cleanup_free char *old = credential->values[i]; /* the caller may hand it back */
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
    send_to_gateway(run, INSPECT_MODEL_HOST, &message);
}

void run_place_close(struct run *run, const struct credential_place *place)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    put_place(&message, place);
    send_to_gateway(run, INSPECT_CLOSED, &message);
}

void run_post(struct run *run, const char *url, const char *content_type, const struct buf *body,
              post_callback *callback, void *context)
{
    struct run_credentials *state = state_of(run);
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
    send_to_gateway(run, INSPECT_POST, &message);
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
        limit == LIMIT_UPLOAD
            ? xasprintf("the run reached limits.upload (%" PRIu64 " bytes)",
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
    send_to_gateway(query->run, INSPECT_TOOL_ANSWER, &message);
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
    struct run_credentials *state = state_of(run);
    state->channel_fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (run_serve(run, fd, "the gateway", from_gateway, ARRAY_SIZE(from_gateway), err) < 0)
        return -1;
    return outbox_open(&state->outbox, run->events, state->channel_fd, err);
}

static int begin(struct run *run, struct error *err)
{
    (void)err;
    state_of(run);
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
    send_to_gateway(run, INSPECT_READY, &message);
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

const struct run_part credentials_part = { .begin = begin, .prepare = sources_prepare, .ready = ready, .finish = finish };
