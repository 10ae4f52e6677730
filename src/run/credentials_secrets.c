/* Keeps the known secrets, and takes them out of the cell's environment and of the record. */
#include "run/credentials_state.h"

#include "base/text.h"
#include "run/tier.h"

#include <strings.h>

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
    static const char *const words[] = { "anything",   "changeme", "lm-studio",   "localhost",
                                         "not-needed", "password", "placeholder", "whatever" };
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

bool gateway_is_local(const struct run *run)
{
    return !run->tier->start_gateway;
}

static void tell_gateway(struct run *run, enum secret_kind kind, const char *name,
                         const char *value, const char *placeholder)
{
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_free char *short_name = xstrndup(name, 1024);
    buf_put_u8(&message, (uint8_t)kind);
    buf_put_string(&message, short_name);
    buf_put_string(&message, value);
    buf_put_string(&message,
                   placeholder && strlen(placeholder) == strlen(value) ? placeholder : "");
    credentials_send(run, INSPECT_SECRET, &message);
}

static void learn(struct run *run, enum secret_kind kind, const char *name, const char *value,
                  const char *placeholder, bool tells)
{
    struct run_credentials *state = credentials_of(run);
    if (strlen(value) < SECRET_MIN_LENGTH || strlen(value) > SECRET_MAX_LENGTH || is_dummy(value))
        return;
    if (kind == SECRET_CREDENTIAL)
        take_out_of_environment(run, value, placeholder);
    for (size_t i = 0; i < state->secret_count; i++) {
        const struct known_secret *known = &state->secrets[i];
        if (known->kind <= kind && known->told >= tells && streq(known->value, value))
            return;
    }
    if (tells)
        tell_gateway(run, kind, name, value, placeholder);
    *ARRAY_PUSH(state->secrets, state->secret_count) =
        (struct known_secret){ kind, xstrdup(value), tells };
}

void secret_add(struct run *run, enum secret_kind kind, const char *name, const char *value,
                const char *placeholder)
{
    learn(run, kind, name, value, placeholder, true);
}

void run_secret_add(struct run *run, const char *name, const char *value)
{
    learn(run, SECRET_CREDENTIAL, name, value, NULL, gateway_is_local(run));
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
