/* Serves `riegel ask`; run/grants.h has the messages. All that arrives here is the cell's word. */
#include "run/grants_parts.h"

#include "base/text.h"
#include "run/door.h"
#include "run/watch.h"

#include <sys/socket.h>

#define RULE "riegel ask"

enum { MAX_ASKS = 32, MAX_REFUSALS_NAMED = 20, MAX_NAME = 300 };

/* One `riegel ask`, for as long as it is connected. */
struct door_ask {
    struct door_ask *next;
    struct run *run;
    struct event *caller;
    struct wishes wishes;
    bool has_command;
    bool under_way;     /* it has its answer, and its command runs */
    uint64_t loan;      /* the id of grants that end with the command, or 0 */
    struct strv wanted; /* what else was tried meanwhile */
};

static void drop(struct door_ask *ask)
{
    struct run_grants *grants = ask->run->asks->grants;
    struct door_ask **link = &grants->asks;
    while (*link != ask)
        link = &(*link)->next;
    *link = ask->next;
    grants->ask_count--;
    watch_close(&ask->caller);
    wishes_free(&ask->wishes);
    strv_free(&ask->wanted);
    free(ask);
}

static void reply(const struct door_ask *ask, bool granted, const char *text)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_free char *cut = xstrndup(text, CHANNEL_MAX_BODY / 2);
    buf_put_u8(&body, granted);
    buf_put_string(&body, cut);
    run_door_reply(event_get_fd(ask->caller), &body);
}

static void refuse(struct door_ask *ask, const struct error *err)
{
    cleanup_free char *message = text_escape(err->message);
    cleanup_free char *hint = text_escape(err->hint);
    cleanup_free char *text = xasprintf("%s\n%s", message, hint);
    reply(ask, false, text);
    drop(ask);
}

static void deny(struct door_ask *ask, const char *why)
{
    for (size_t i = 0; i < ask->wishes.count; i++)
        if (!ask->wishes.items[i].needless)
            wish_record(ask->run, &ask->wishes.items[i], RECORD_DENY, RULE, why);
    struct error err;
    error_format(&err, 0, "not granted: %s", why);
    error_format_hint(&err, "go on without it, or tell the user, who can run 'riegel grant'");
    refuse(ask, &err);
}

static void on_answer(void *context, const struct ask_answer *answer)
{
    struct door_ask *ask = context;
    if (!answer->allowed) {
        deny(ask, answer->why);
        return;
    }
    /* The user chose to grant less, unless the standing answer is about another host on the list.
     */
    for (size_t i = 0; answer->read_only && i < ask->wishes.count; i++) {
        struct wish *wish = &ask->wishes.items[i];
        const struct question whole = { .topics = { wish_topic(wish) }, .topic_count = 1 };
        if (wish->kind == GRANT_NET && standing_of(ask->run, &whole, &(bool){ 0 }) == STANDING_NO)
            wish->kind = GRANT_NET_READ;
    }
    bool lasting = answer->lasting || !ask->has_command;
    struct error err;
    cleanup_buf struct buf report = BUF_INIT(SIZE_MAX);
    uint64_t id = wishes_grant(ask->run, &ask->wishes, lasting, RULE, &report, &err);
    if (!id) {
        refuse(ask, &err);
        return;
    }
    reply(ask, true, buf_text(&report));
    ask->loan = lasting ? 0 : id;
    ask->under_way = true;
    if (!ask->has_command)
        drop(ask);
}

static void end_loan(struct door_ask *ask)
{
    grants_revoke(ask->run, ask->loan);
    for (size_t i = 0; i < ask->wishes.count; i++)
        if (!ask->wishes.items[i].needless)
            wish_record(ask->run, &ask->wishes.items[i], RECORD_NOTE, RULE, "the grant has ended");
}

/* Whatever the caller does next, it is done: it has given up, or its command has ended. */
static void on_caller(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct door_ask *ask = context;
    /* Closing with a message unread would reset the connection. */
    (void)!recv(fd, NULL, 0, 0);
    if (ask->loan)
        end_loan(ask);
    if (ask->under_way) {
        cleanup_free char *names = strv_join(&ask->wanted, "\n");
        reply(ask, true, names);
    } else {
        ask_withdraw(ask->run, ask);
    }
    drop(ask);
}

bool grants_refuse_unasked(struct run *run, const struct ask_topic *topic)
{
    if (topic->kind != ASK_HOST && topic->kind != ASK_PORT)
        return false;
    enum grant_kind kind = topic->kind == ASK_PORT ? GRANT_FORWARD
                           : topic->reading        ? GRANT_NET_READ
                                                   : GRANT_NET;
    cleanup_free char *name =
        xasprintf("--%s %.*s", policy_grant_flag(kind), MAX_NAME, topic->subject);
    bool refused = false;
    for (struct door_ask *ask = run->asks->grants->asks; ask; ask = ask->next) {
        refused |= ask->under_way;
        if (ask->under_way && ask->wanted.count < MAX_REFUSALS_NAMED &&
            !strv_contains(&ask->wanted, name))
            strv_add(&ask->wanted, name);
    }
    return refused;
}

/* Returns false, and has answered, if there is nothing to ask about. */
static bool check(struct door_ask *ask)
{
    struct run *run = ask->run;
    for (size_t i = 0; i < ask->wishes.count; i++) {
        struct wish *wish = &ask->wishes.items[i];
        struct error err;
        bool permitted = wish_check_policy(run, wish, &err) == 0;
        if (permitted && wish_check_cell(run, wish, &err) == 0)
            continue;
        /* With nobody watching, the cell must not learn which of the host's files exist. */
        if (permitted && !ask_is_possible(run)) {
            deny(ask, ask_why_impossible(run));
        } else {
            wish_record(run, wish, RECORD_DENY, RULE, err.message);
            refuse(ask, &err);
        }
        return false;
    }
    return true;
}

static void put_question(struct door_ask *ask, const char *reason, const char *command)
{
    struct question question = {
        .rule = xstrdup(RULE),
        .at_door = true,
        .reason = *reason ? xstrdup(reason) : NULL,
        .command = *command ? xstrdup(command) : NULL,
        .choices = OFFER(CHOICE_RUN) | OFFER(CHOICE_ALWAYS) | (*command ? OFFER(CHOICE_ONCE) : 0),
    };
    for (size_t i = 0; i < ask->wishes.count; i++) {
        const struct wish *wish = &ask->wishes.items[i];
        if (wish->needless)
            continue;
        question.topics[question.topic_count] = wish_topic(wish);
        question.topics[question.topic_count++].subject = xstrdup(wish->subject);
        question.choices |= wish->kind == GRANT_NET ? OFFER(CHOICE_READ_ONLY) : 0;
    }
    if (question.topic_count) {
        ask_submit(ask->run, &question, on_answer, ask);
    } else {
        question_free(&question);
        on_answer(ask, &(struct ask_answer){ .allowed = true, .lasting = true });
    }
}

void grants_on_door(struct run *run, int fd, struct cursor body)
{
    struct run_grants *grants = run->asks->grants;
    struct door_ask *ask = xmalloc(sizeof *ask);
    *ask = (struct door_ask){ .next = grants->asks, .run = run };
    ask->caller = watch_new(run, fd, EV_READ, on_caller, ask);
    event_add(ask->caller, NULL);
    grants->asks = ask;

    struct error err;
    char reason[GRANTS_MAX_TEXT];
    char command[GRANTS_MAX_TEXT];
    error_format(&err, 0, "malformed request");
    if (++grants->ask_count > MAX_ASKS) {
        error_format(&err, 0, "at most %d of 'riegel ask' may run at once", MAX_ASKS);
        refuse(ask, &err);
    } else if (wishes_unpack(&ask->wishes, &body, &err) < 0 ||
               !cursor_get_string(&body, reason, sizeof reason) ||
               !cursor_get_string(&body, command, sizeof command)) {
        run_door_refuse(fd, &err);
        drop(ask);
    } else if (check(ask)) {
        ask->has_command = *command;
        put_question(ask, reason, command);
    }
}

void grants_close_door(struct run *run)
{
    while (run->asks->grants->asks)
        drop(run->asks->grants->asks);
}
