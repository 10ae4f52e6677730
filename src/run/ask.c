/* Takes each question to whoever may answer it: a standing answer, the approver, then the user. */
#include "run/ask_state.h"

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "record/event.h"
#include "run/cell.h"
#include "run/terminal.h"
#include "run/watch.h"
#include "steer/ask/remembered.h"

enum { MAX_QUESTIONS = 32, MAX_REQUESTS = 512 };

#define RUN_ENDED "the run has ended"

enum stage {
    MERGED, /* new, or waits behind a like question */
    QUEUED, /* waits for the approver to be free */
    JUDGED,
    OPEN, /* waits for the user */
    SETTLED,
};

/* One caller's wish. Of those with the same key, one at a time is put as a question. */
struct ask_request {
    struct ask_request *next;
    struct run *run;
    struct question question;
    struct digest key;
    enum stage stage;
    struct consultation *consultation;
    struct event *deadline;
    struct ask_answer answer;
    char *why;
    ask_callback *callback;
    void *context;
};

#define FOREACH_REQUEST(request, run) \
    for (struct ask_request *request = (run)->asks->requests; request; request = request->next)

static void proceed(struct run *run);

static void record(struct run *run, const struct question *question, enum record_decision decision,
                   const char *detail)
{
    cleanup_strv struct strv subjects = { 0 };
    for (size_t i = 0; i < question->topic_count; i++)
        strv_add(&subjects, question->topics[i].subject);
    cleanup_free char *target = strv_join(&subjects, ", ");
    run_record(run, &(struct record_event){ .kind = RECORD_ASK,
                                            .decision = decision,
                                            .target = target,
                                            .rule = question->rule,
                                            .detail = detail });
}

/* `how` goes to the record, and answer.why to the caller. */
static void settle(struct ask_request *request, struct ask_answer answer, const char *how)
{
    approver_cancel(take_ptr(&request->consultation));
    watch_close(&request->deadline);
    request->stage = SETTLED;
    request->answer = answer;
    request->answer.why = request->why = answer.allowed ? NULL : xstrdup(answer.why);
    record(request->run, &request->question, answer.allowed ? RECORD_ALLOW : RECORD_DENY, how);
}

static void deny(struct ask_request *request, const char *why)
{
    settle(request, (struct ask_answer){ .why = why }, why);
}

static bool is_like(const struct ask_request *a, const struct ask_request *b)
{
    return a->stage != SETTLED && streq(a->key.hex, b->key.hex);
}

static bool same_text(const char *a, const char *b)
{
    return streq(a ? a : "", b ? b : "");
}

/* An answer for once covers what was shown, and must not carry along a like request that does more.
 * A user is spared a question for each of many reads; an approver judges each. */
static void settle_once(const struct ask_request *shown, bool with_reads, struct ask_answer answer,
                        const char *how)
{
    const struct question *seen = &shown->question;
    FOREACH_REQUEST(request, shown->run)
    {
        const struct question *other = &request->question;
        if (is_like(request, shown) && same_text(other->rule, seen->rule) &&
            same_text(other->command, seen->command) &&
            (same_text(other->detail, seen->detail) || (with_reads && other->topics[0].reading)))
            settle(request, answer, how);
    }
}

static void settle_by_standing(struct ask_request *request, enum standing standing, bool read_only,
                               const char *how)
{
    const char *why = read_only ? "the user allows only reading" : "the user said no";
    settle(request, (struct ask_answer){ standing != STANDING_NO, true, read_only, why }, how);
}

static void apply_standings(struct run *run, const char *how)
{
    FOREACH_REQUEST(request, run)
    {
        bool read_only;
        enum standing standing = standing_of(run, &request->question, &read_only);
        if (request->stage != SETTLED && standing != STANDING_NONE)
            settle_by_standing(request, standing, read_only, how);
    }
}

static bool user_is_there(const struct run *run)
{
    return !run->policy->ask.unattended && run_terminal_exists(run) && !run->asks->silenced;
}

bool ask_is_possible(const struct run *run)
{
    return run->asks->approver || user_is_there(run);
}

const char *ask_why_impossible(const struct run *run)
{
    return run->asks->silenced ? "the user wants no more questions" : "nobody could be asked";
}

static void put_to_user(struct ask_request *request)
{
    if (!user_is_there(request->run)) {
        deny(request, ask_why_impossible(request->run));
        return;
    }
    request->stage = OPEN;
    cleanup_free char *detail = xasprintf("question %s waits for the user", request->question.id);
    record(request->run, &request->question, RECORD_NOTE, detail);
}

static void on_ruling(void *context, const struct ruling *ruling, const char *failure)
{
    struct ask_request *request = context;
    struct run *run = request->run;
    request->consultation = NULL;
    cleanup_free char *how = failure ? xasprintf("the approver failed: %s", failure)
                                     : xasprintf("the approver's judgement: %s%s%s",
                                                 policy_decision_name(ruling->decision),
                                                 *ruling->reason ? ": " : "", ruling->reason);
    if (ruling->decision == POLICY_ASK) {
        record(run, &request->question, RECORD_NOTE, how);
        request->question.remark = xstrdup(ruling->reason);
        put_to_user(request);
    } else {
        const struct ask_answer answer = { .allowed = ruling->decision == POLICY_ALLOW,
                                           .why = failure ? "the approver gave no answer" : how };
        settle_once(request, false, answer, how);
    }
    proceed(run);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct ask_request *late = context;
    FOREACH_REQUEST(request, late->run)
    if (is_like(request, late))
        deny(request, "no answer came in time");
    proceed(late->run);
}

/* Makes a question of a request, unless a like one is being put. */
static void raise_question(struct ask_request *request)
{
    struct run *run = request->run;
    size_t questions = 0;
    FOREACH_REQUEST(other, run)
    {
        if (other->stage != MERGED && is_like(other, request))
            return;
        questions += other->stage != MERGED && other->stage != SETTLED;
    }
    if (questions >= MAX_QUESTIONS) {
        deny(request, "too many questions are waiting");
        return;
    }
    request->deadline = watch_new(run, -1, 0, on_deadline, request);
    watch_for(request->deadline, run->policy->ask.timeout_ms);
    if (run->asks->approver && request->question.topics[0].kind != ASK_LINK)
        request->stage = QUEUED;
    else
        put_to_user(request);
}

static void advance(struct run *run)
{
    FOREACH_REQUEST(request, run)
    {
        if (request->stage == MERGED)
            raise_question(request);
        if (request->stage == QUEUED && !approver_is_busy(run)) {
            request->stage = JUDGED;
            request->consultation = approver_consult(run, &request->question, on_ruling, request);
        }
    }
}

static bool deliver_one(struct run_asks *asks)
{
    struct ask_request **link = &asks->requests;
    while (*link && (*link)->stage != SETTLED)
        link = &(*link)->next;
    cleanup_free struct ask_request *request = *link;
    if (!request)
        return false;
    *link = request->next;
    asks->request_count--;
    if (request->callback)
        request->callback(request->context, &request->answer);
    question_free(&request->question);
    free(request->why);
    return true;
}

/* Only this frees a request or calls a caller, and a caller may come back with a new question. */
static void proceed(struct run *run)
{
    struct run_asks *asks = run->asks;
    if (asks->delivering)
        return;
    asks->delivering = true;
    for (bool delivered = true; delivered;) {
        advance(run);
        delivered = false;
        while (deliver_one(asks))
            delivered = true;
    }
    asks->delivering = false;
    prompt_update(run);
}

static struct digest key_of(const struct question *question)
{
    cleanup_buf struct buf key = BUF_INIT(SIZE_MAX);
    buf_put_u8(&key, question->at_door);
    for (size_t i = 0; i < question->topic_count; i++) {
        buf_put_u8(&key, (uint8_t)question->topics[i].kind);
        buf_put_u8(&key, question->at_door && question->topics[i].reading);
        buf_put_string(&key, question->topics[i].subject);
    }
    return digest_of(key.data, key.length);
}

static void answer_at_once(struct ask_request *request)
{
    struct run *run = request->run;
    const struct question *question = &request->question;
    bool read_only;
    enum standing standing = standing_recall(run, question, &read_only);
    if (standing != STANDING_NONE)
        settle_by_standing(request, standing, read_only,
                           standing == STANDING_REMEMBERED ? "a remembered answer"
                                                           : "an earlier answer in this run");
    else if (!question->at_door && grants_refuse_unasked(run, &question->topics[0]))
        deny(request, "nothing more is asked while a command runs under 'riegel ask'");
}

static const char *obstacle_to(const struct run *run, const struct question *question)
{
    if (!run->asks || run->cell->phase != CELL_READY || run->cell->forced_status >= 0)
        return RUN_ENDED;
    if (run->asks->request_count >= MAX_REQUESTS)
        return "too many questions are waiting";
    for (size_t i = 0; i < question->topic_count; i++)
        if (strlen(question->topics[i].subject) > QUESTION_MAX_SUBJECT)
            return "it is too long to be shown in a question";
    return NULL;
}

void ask_submit(struct run *run, struct question *question, ask_callback *callback, void *context)
{
    const char *obstacle = obstacle_to(run, question);
    if (obstacle) {
        record(run, question, RECORD_DENY, obstacle);
        question_free(question);
        callback(context, &(struct ask_answer){ .why = obstacle });
        return;
    }
    struct ask_request **link = &run->asks->requests;
    while (*link)
        link = &(*link)->next;
    struct ask_request *request = *link = xmalloc(sizeof *request);
    *request = (struct ask_request){ .run = run,
                                     .question = *question,
                                     .key = key_of(question),
                                     .callback = callback,
                                     .context = context };
    *question = (struct question){ 0 };
    run->asks->request_count++;
    random_hex(request->question.id, sizeof request->question.id);
    request->question.choices |= OFFER(CHOICE_NO) | OFFER(CHOICE_NO_MORE);
    answer_at_once(request);
    proceed(run);
}

static char *copy_of(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void run_ask(struct run *run, const struct ask_question *question, ask_callback *callback,
             void *context)
{
    struct question whole = {
        .topics = { { question->kind, xstrdup(question->subject), question->is_read } },
        .topic_count = 1,
        .detail = copy_of(question->detail),
        .rule = copy_of(question->rule),
        .choices = OFFER(CHOICE_ONCE) | (question->offer_read_only ? OFFER(CHOICE_READ_ONLY) : 0) |
                   (question->kind == ASK_LINK ? 0 : OFFER(CHOICE_RUN) | OFFER(CHOICE_ALWAYS)),
    };
    ask_submit(run, &whole, callback, context);
}

void ask_withdraw(struct run *run, const void *context)
{
    FOREACH_REQUEST(request, run)
    {
        if (request->context != context)
            continue;
        request->callback = NULL;
        if (request->stage != SETTLED)
            deny(request, "whoever asked has gone");
    }
    proceed(run);
}

const struct question *ask_open_question(const struct run *run, size_t index)
{
    FOREACH_REQUEST(request, run)
    if (request->stage == OPEN && index-- == 0)
        return &request->question;
    return NULL;
}

static int take_lasting_choice(struct run *run, const struct question *question,
                               enum ask_choice choice, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < question->topic_count; i++) {
        struct ask_topic topic = question->topics[i];
        bool read_only = choice == CHOICE_READ_ONLY && topic.kind == ASK_HOST;
        /* A question that a request raised is about its whole host. */
        topic.reading = read_only || (topic.reading && question->at_door);
        if (choice < CHOICE_NO)
            standing_allow(run, &topic, topic.reading);
        if (choice >= CHOICE_NO || read_only)
            standing_refuse(run, &topic, read_only);
        if (choice == CHOICE_ALWAYS && remembered_add(&run->places, &topic, err) < 0)
            result = error_wrap(err, "the answer holds for this run, but is not remembered");
    }
    return result;
}

/* For `riegel ask`, "read-only" grants less than was asked for, and that is no refusal. */
static int take_choice(struct ask_request *request, enum ask_choice choice, struct error *err)
{
    struct run *run = request->run;
    cleanup_free char *how = xasprintf("the user's answer: %s", ask_choice_name(choice));
    if (choice == CHOICE_ONCE) {
        settle_once(request, true, (struct ask_answer){ .allowed = true }, how);
        return 0;
    }
    int result = take_lasting_choice(run, &request->question, choice, err);
    if (choice == CHOICE_READ_ONLY && request->question.at_door)
        settle(request, (struct ask_answer){ true, true, true, NULL }, how);
    apply_standings(run, how);
    run->asks->silenced |= choice == CHOICE_NO_MORE;
    FOREACH_REQUEST(other, run)
    if (other->stage == OPEN && run->asks->silenced)
        put_to_user(other);
    return result;
}

int ask_choose(struct run *run, const char *id, enum ask_choice choice, struct error *err)
{
    FOREACH_REQUEST(request, run)
    {
        if (request->stage != OPEN || !streq(request->question.id, id))
            continue;
        if (!question_offers(&request->question, choice))
            return error_set(err, 0, "question %s does not take that answer", id);
        int result = take_choice(request, choice, err);
        proceed(run);
        return result;
    }
    return error_set(err, 0, "question %s is no longer open", id);
}

void ask_note_grant(struct run *run, const struct ask_topic *topic)
{
    standing_allow(run, topic, topic->reading);
    apply_standings(run, "riegel grant");
    proceed(run);
}

void ask_deny_all(struct run *run, const char *why)
{
    FOREACH_REQUEST(request, run)
    if (request->stage != SETTLED)
        deny(request, why);
    proceed(run);
}

static int prepare(struct run *run, struct error *err)
{
    run->asks = xcalloc(1, sizeof *run->asks);
    grants_prepare(run);
    control_listen(run);
    return approver_prepare(run, err);
}

static int ready(struct run *run, struct error *err)
{
    (void)err;
    control_open(run);
    return 0;
}

static void finish(struct run *run)
{
    if (!run->asks)
        return;
    ask_deny_all(run, RUN_ENDED);
    grants_finish(run);
    control_free(run);
    prompt_free(run);
    approver_free(run);
    map_free_with(&run->asks->standings, free);
    free(take_ptr(&run->asks));
}

const struct run_part asks_part = { .prepare = prepare, .ready = ready, .finish = finish };
