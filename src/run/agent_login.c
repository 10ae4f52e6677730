/* Serves an agent's login to the gateway, and renews it on the host.
 *
 * A refresh token works once. So a renewal takes the agent's own lock, reads the file again in case
 * someone else has just renewed it, and keeps the run alive until the reply is saved. */
#include "run/agent_login.h"

#include "agent/document.h"
#include "agent/login.h"
#include "base/clock.h"
#include "base/text.h"
#include "run/credentials.h"

#include <event2/event.h>

enum {
    EARLY_S = 60,         /* a token this close to its end counts as expired */
    TICK_MS = 100,        /* while waiting for the lock or for the vendor */
    LOCK_WAIT_MS = 45000, /* longer than a renewal may take, and than a lock may lie abandoned */
    PAUSE_MS = 30000,     /* between renewals, which a cell can provoke */
};

struct run_login {
    struct run *run;
    const struct agent_login *login;
    struct event *timer;
    int64_t renewed_ms;   /* when the vendor was last asked, or 0 */
    struct error failure; /* of that renewal; without a message if it worked */
    /* While a read is being answered. */
    struct run_credential *credential;
    char *rejected;
    int64_t deadline_ms;
    bool waiting; /* for the lock, whose holder may be halfway through writing the file */
    struct login_lock lock;
    json_t *content; /* the file, while the vendor is being asked */
};

static struct run_credential *end_read(struct run_login *state)
{
    event_del(state->timer);
    state->waiting = false;
    login_lock_release(&state->lock);
    free(take_ptr(&state->rejected));
    return take_ptr(&state->credential);
}

static void fail(struct run_login *state, const struct error *err)
{
    run_credential_fail(end_read(state), err);
}

static void note_secrets(struct run_login *state, json_t *content)
{
    struct login_tokens tokens = state->login->format->tokens(content);
    const char *const values[] = { tokens.access, tokens.refresh };
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        if (values[i])
            run_secret_add(state->run, state->login->name, values[i]);
}

static void supply(struct run_login *state, json_t *content)
{
    struct login_tokens tokens = state->login->format->tokens(content);
    int64_t soonest = time(NULL) + 5;
    int64_t expires = tokens.expires - EARLY_S > soonest ? tokens.expires - EARLY_S : soonest;
    note_secrets(state, content);
    run_credential_supply(end_read(state), tokens.access, tokens.expires ? expires : 0);
}

static void describe_failure(struct run_login *state, const struct post_reply *reply)
{
    const char *host = state->login->format->token_host;
    if (reply->status == 0) {
        error_set(&state->failure, 0, "cannot renew the login at %s: %s", host, reply->failure);
        return;
    }
    error_set(&state->failure, 0, "%s did not renew the login (status %d)", host, reply->status);
    if (reply->status < 500)
        login_hint(state->login, &state->failure);
}

static void on_reply(void *context, const struct post_reply *reply)
{
    struct run_login *state = context;
    cleanup_json json_t *content = take_ptr(&state->content);
    cleanup_json json_t *answer =
        reply->status == 200 ? json_loadb((const char *)reply->body.at, reply->body.left, 0, NULL)
                             : NULL;
    run_release(state->run);
    if (!member_text(answer, "access_token")) {
        describe_failure(state, reply);
        fail(state, &state->failure);
        return;
    }
    /* The file holds other things too, which may have changed meanwhile. */
    struct error err;
    cleanup_json json_t *latest = login_read(state->login, &state->run->places, &err);
    json_t *renewed = latest ? latest : content;
    state->login->format->update(renewed, answer, time(NULL));
    if (login_lock_write(&state->lock, renewed, &err) < 0)
        error_print(&err);
    supply(state, renewed);
}

static void ask_vendor(struct run_login *state, json_t *content)
{
    const struct login_format *format = state->login->format;
    cleanup_json json_t *request = format->request(content);
    cleanup_free char *text = json_dumps(request, JSON_COMPACT);
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_text(&body, text);
    cleanup_free char *url = xasprintf("https://%s%s", format->token_host, format->token_path);
    state->content = json_incref(content);
    state->renewed_ms = clock_now_ms();
    state->failure.message[0] = '\0';
    run_hold(state->run);
    run_post(state->run, url, "application/json", &body, on_reply, state);
}

static bool needs_renewal(const struct run_login *state, json_t *content)
{
    struct login_tokens tokens = state->login->format->tokens(content);
    return tokens.refresh && ((state->rejected && streq(state->rejected, tokens.access)) ||
                              (tokens.expires && tokens.expires - EARLY_S <= time(NULL)));
}

/* Returns whether the read is answered, or left to the vendor's reply. */
static bool answer_from_file(struct run_login *state, bool locked)
{
    struct error err;
    cleanup_json json_t *content = login_read(state->login, &state->run->places, &err);
    bool pausing = state->renewed_ms && clock_now_ms() - state->renewed_ms < PAUSE_MS;
    if (!content && state->waiting && !locked)
        return false;
    if (!content)
        fail(state, &err);
    else if (!needs_renewal(state, content) || (pausing && !*state->failure.message))
        supply(state, content);
    else if (pausing)
        fail(state, &state->failure);
    else if (locked)
        ask_vendor(state, content);
    else
        return false;
    return true;
}

static void step(struct run_login *state)
{
    if (state->content) {
        login_lock_touch(&state->lock);
        return;
    }
    if (answer_from_file(state, false))
        return;
    struct error err;
    int locked = login_lock_take(&state->lock, state->login, &state->run->places, &err);
    state->waiting = locked == 0;
    if (locked > 0) {
        answer_from_file(state, true);
    } else if (locked < 0) {
        fail(state, &err);
    } else if (clock_now_ms() > state->deadline_ms) {
        error_set(&err, 0, "another program has been renewing the login in '%s' for too long",
                  state->login->origin);
        fail(state, &err);
    }
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    step(context);
}

static void on_read(void *context, struct run_credential *credential, const char *rejected)
{
    struct run_login *state = context;
    const struct agent_login *login = state->login;
    if (login->format) {
        state->credential = credential;
        state->rejected = rejected ? xstrdup(rejected) : NULL;
        state->deadline_ms = clock_now_ms() + LOCK_WAIT_MS;
        event_add(state->timer, &(struct timeval){ .tv_usec = TICK_MS * 1000L });
        step(state);
    } else if (login->token) {
        run_credential_supply(credential, login->token, 0);
    } else {
        struct error err;
        error_set(&err, 0, "%s is not logged in", login->agent);
        login_hint(login, &err);
        run_credential_fail(credential, &err);
    }
}

struct run_login *run_login_start(struct run *run, const struct agent_login *login)
{
    struct run_login *state = xcalloc(1, sizeof *state);
    *state = (struct run_login){ .run = run, .login = login, .lock = LOGIN_LOCK_INIT };
    state->timer = event_new(run->events, -1, EV_PERSIST, on_tick, state);

    cleanup_free struct credential_place *places = xcalloc(login->hosts.count + 1, sizeof *places);
    for (size_t i = 0; i < login->hosts.count; i++)
        places[i] = (struct credential_place){ login->hosts.items[i], login->paths.items[i] };
    run_credential_add(run, &(struct credential_provider){
                                .name = login->name,
                                .placeholder = login->placeholder,
                                .places = places,
                                .place_count = login->hosts.count,
                                .read = on_read,
                                .context = state,
                            });
    return state;
}

void run_login_free(struct run_login *login)
{
    if (!login)
        return;
    end_read(login);
    event_free(login->timer);
    json_decref(login->content);
    free(login);
}
