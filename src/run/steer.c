/* The steering part of a run: sets up the command gate, and records and asks for it and for the
 * judges of MCP tools. */
#include "run/steer_state.h"

#include "base/fs.h"
#include "base/text.h"
#include "record/event.h"
#include "run/ask.h"
#include "run/door.h"
#include "run/tier.h"
#include "run/watch.h"
#include "steer/exec/tally.h"
#include "steer/gate.h"

#include <poll.h>

#define NO_ANSWER "nobody agreed"
#define GUESTS_WORD "reported by the guest"

enum { GUEST_BATCH = 64, GUEST_BACKLOG = 4096 };

static const char *refusal_of(const struct ask_answer *answer)
{
    return answer->allowed ? NULL : answer->why && answer->why[0] ? answer->why : NO_ANSWER;
}

/* A guest's root can say anything here, so only what a gate would say is kept. */
static void record_reported_command(struct run *run, const struct record_event *said)
{
    cleanup_free char *detail =
        xasprintf(GUESTS_WORD "%s%s", *said->detail ? ": " : "", said->detail);
    enum record_decision decision = said->decision == RECORD_ALLOW ? RECORD_ALLOW : RECORD_DENY;
    run_record(run, &(struct record_event){ RECORD_COMMAND, decision, said->target, said->rule,
                                            .detail = detail });
}

static int on_record(void *context, struct message *message, struct error *err)
{
    struct record_event_copy copy;
    if (!record_event_unpack(&copy, &message->body) || copy.event.kind != RECORD_COMMAND)
        return error_set(err, 0, "malformed event about a command");
    struct run *run = context;
    if (run->tier->has_gate)
        record_reported_command(run, &copy.event);
    else
        run_record(run, &copy.event);
    return 0;
}

struct command_question {
    struct run *run;
    uint64_t id;
};

static void on_command_answer(void *context, const struct ask_answer *answer)
{
    cleanup_free struct command_question *question = context;
    char why[GATE_MAX_WHY];
    text_copy(why, sizeof why, answer->allowed ? "" : refusal_of(answer));
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, question->id);
    buf_put_string(&body, why);
    /* It fails only when the cell has ended, and then nothing waits. */
    (void)!channel_send(question->run->steer->gate_fd, GATE_ANSWER, &body);
}

static int on_ask(void *context, struct message *message, struct error *err)
{
    uint64_t id;
    char subject[GATE_MAX_TEXT];
    char detail[GATE_MAX_TEXT];
    char rule[GATE_MAX_TEXT];
    struct cursor *in = &message->body;
    if (!cursor_get_u64(in, &id) || !cursor_get_string(in, subject, sizeof subject) ||
        !cursor_get_string(in, detail, sizeof detail) || !cursor_get_string(in, rule, sizeof rule))
        return error_set(err, 0, "malformed question about a command");
    struct command_question *waiting = xmalloc(sizeof *waiting);
    struct run *run = context;
    *waiting = (struct command_question){ run, id };
    cleanup_free char *marked =
        xasprintf("%s%s", run->tier->has_gate ? GUESTS_WORD ": " : "", rule);
    const struct ask_question question = {
        .kind = ASK_COMMAND, .subject = subject, .detail = detail, .rule = marked
    };
    run_ask(run, &question, on_command_answer, waiting);
    return 0;
}

static const struct message_rule from_gate[] = {
    [GATE_RECORD] = { .max_length = RECORD_EVENT_MAX, .handle = on_record },
    [GATE_ASK] = { .max_length = 8 + 3 * (4 + GATE_MAX_TEXT), .handle = on_ask },
};

static int greet_gate(struct run *run)
{
    cleanup_buf struct buf agent = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&agent, run->agent);
    return channel_send(run->steer->gate_fd, GATE_AGENT, &agent);
}

/* This gate ends with the guest, before the cell does. Without it no program starts there. */
static void serve_guest_gate(struct run *run, int most)
{
    struct run_steer *steer = run->steer;
    struct pollfd mail = { .fd = steer->gate_fd, .events = POLLIN };
    while (steer->guest_gate && most-- && poll(&mail, 1, 0) > 0) {
        struct error err;
        int result = channel_dispatch(mail.fd, from_gate, ARRAY_SIZE(from_gate), run, &err);
        if (result < 0)
            run_fail(run, &err);
        if (result <= 0)
            event_free(take_ptr(&steer->guest_gate));
    }
}

static void on_guest_gate(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    serve_guest_gate(context, GUEST_BATCH);
}

/* The guest's first process comes before the command starts, and nobody after it. */
static void admit_guest_gate(struct run *run, int fd, struct cursor body)
{
    (void)body;
    struct run_steer *steer = run->steer;
    run_door_on(run, DOOR_GATE, NULL);
    steer->gate_fd = fd;
    steer->guest_gate = watch_new(run, fd, EV_READ | EV_PERSIST, on_guest_gate, run);
    struct error err;
    if (event_add(steer->guest_gate, NULL) == 0 && greet_gate(run) == 0)
        return;
    error_format(&err, errno, "cannot set up the command gate");
    run_fail(run, &err);
}

static int attach_files(struct run *run, struct error *err)
{
    struct run_steer *steer = run->steer;
    steer->tally_fd = tally_create(err);
    if (steer->tally_fd < 0)
        return -1;
    const struct buf *packed = &steer->rules.packed;
    cleanup_fd int rules_fd = fs_memory_file(GATE_RULES, packed->data, packed->length);
    cleanup_fd int tally_fd = fcntl(steer->tally_fd, F_DUPFD_CLOEXEC, 0);
    if (rules_fd < 0 || tally_fd < 0)
        return error_set(err, errno, "cannot hand over the command rules");
    cell_plan_attach(&run->plan, GATE_RULES, take_fd(&rules_fd));
    cell_plan_attach(&run->plan, GATE_TALLY, take_fd(&tally_fd));
    return 0;
}

static void record_tally(struct run *run, int fd)
{
    struct tally_row row;
    while (read(fd, &row, sizeof row) == sizeof row && row.rule[0]) {
        row.program[TALLY_TEXT - 1] = row.rule[TALLY_TEXT - 1] = '\0';
        if (row.repeats > 0)
            run_record(run, &(struct record_event){ RECORD_COMMAND, RECORD_ALLOW, row.program,
                                                    row.rule, .count = row.repeats });
    }
}

static int prepare_gate(struct run *run, struct error *err)
{
    if (attach_files(run, err) < 0)
        return -1;
    int fds[2];
    if (channel_pair(fds, err) < 0)
        return -1;
    cell_plan_attach(&run->plan, GATE_CHANNEL, fds[1]);
    run->plan.trap_exec = true;
    run->steer->gate_fd = fds[0];

    cleanup_fd int served_fd = fcntl(fds[0], F_DUPFD_CLOEXEC, 0);
    if (served_fd < 0 || greet_gate(run) < 0)
        return error_set(err, errno, "cannot set up the command gate");
    return run_serve(run, take_fd(&served_fd), "the command gate", from_gate, ARRAY_SIZE(from_gate),
                     err);
}

static void on_tool_answer(void *context, const struct ask_answer *answer)
{
    mcp_judge_resume(context, refusal_of(answer));
}

static void ask_about_tool(void *context, const struct mcp_matter *matter, struct mcp_job *job)
{
    const struct ask_question question = {
        .kind = ASK_TOOL, .subject = matter->subject, .detail = matter->detail, .rule = matter->rule
    };
    run_ask(context, &question, on_tool_answer, job);
}

static void record_tool(void *context, const struct mcp_matter *matter, bool allowed)
{
    run_record(context, &(struct record_event){ .kind = RECORD_TOOL,
                                                .decision = allowed ? RECORD_ALLOW : RECORD_DENY,
                                                .target = matter->subject,
                                                .rule = matter->rule,
                                                .detail = matter->detail });
}

/* The verdict is riegel's, but that there was such a call is only the cell's word. */
static void record_reported_tool(void *context, const struct mcp_matter *matter, bool allowed)
{
    cleanup_free char *detail = xasprintf("reported by the cell: %s", matter->detail);
    record_tool(context, &(struct mcp_matter){ matter->subject, matter->rule, detail }, allowed);
}

int run_tools_judge(struct run *run, struct cursor query, mcp_answered *callback, void *context,
                    struct error *err)
{
    if (!run->steer)
        return error_set(err, 0, "the run has ended");
    return mcp_judge_query(&run->steer->judges[PINS_GATEWAY], query, callback, context, err);
}

static int prepare(struct run *run, struct error *err)
{
    struct run_steer *steer = run->steer = xcalloc(1, sizeof *steer);
    steer->rules = RULES_INIT;
    steer->gate_fd = steer->tally_fd = -1;
    for (enum pins_source source = 0; source < PINS_SOURCES; source++)
        steer->judges[source] = (struct mcp_judge){
            .policy = run->policy,
            .repository_state = run->places.repository_state,
            .source = source,
            .ask = ask_about_tool,
            .record = source == PINS_CELL ? record_reported_tool : record_tool,
            .context = run,
        };
    if (rules_from_policy(&steer->rules, run->policy, err) < 0)
        return -1;
    const struct buf *packed = &steer->rules.packed;
    cell_plan_file(&run->plan, INSIDE_RULES, packed->data, packed->length, 0);
    run_door_on(run, DOOR_STEER, run_steer_door);
    if (!rules_need_gate(&steer->rules))
        return 0;
    if (!run->tier->has_gate)
        return prepare_gate(run, err);
    run_door_on(run, DOOR_GATE, admit_guest_gate);
    return 0;
}

bool run_steer_needs_gate(const struct run *run)
{
    return rules_need_gate(&run->steer->rules);
}

static void finish(struct run *run)
{
    if (!run->steer)
        return;
    serve_guest_gate(run, GUEST_BACKLOG);
    cleanup_free struct run_steer *steer = take_ptr(&run->steer);
    if (steer->guest_gate)
        event_free(steer->guest_gate);
    for (size_t i = 0; i < ARRAY_SIZE(steer->judges); i++)
        mcp_judge_free(&steer->judges[i]);
    if (steer->tally_fd >= 0)
        record_tally(run, steer->tally_fd);
    rules_free(&steer->rules);
    close_fd(&steer->tally_fd);
    close_fd(&steer->gate_fd);
}

const struct run_part steer_part = { .prepare = prepare, .finish = finish };
