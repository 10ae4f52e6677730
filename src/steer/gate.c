/* The command gate: judges every exec of the cell, and acts on the verdict. */
#include "steer/gate.h"

#include "base/channel.h"
#include "base/path.h"
#include "base/text.h"
#include "record/event.h"
#include "steer/builtin.h"
#include "steer/exec/lineage.h"
#include "steer/exec/refuse.h"
#include "steer/exec/request.h"
#include "steer/exec/tally.h"

#include <poll.h>
#include <sys/syscall.h>

enum { QUESTION_DETAIL = 900 };

/* An exec and what is to become of it. */
struct ruling {
    struct trap trap;
    const struct command_rule *rule;
    char *command; /* for the record and the refusal */
    bool starts_interpreter;
};

struct gate {
    struct command_rules rules;
    int channel_fd;
    bool has_sent; /* since the channel was last seen to have room */
    struct exec_files files;
    struct lineage lineage;
    struct tally tally;
    char agent[32];
    bool launched;
    struct ruling waiting[GATE_MAX_ASKS]; /* in use if it has a command */
    struct {
        pid_t tid;
        char *text;
    } survivor; /* the last caller that outlived its refusal */
};

static void send_message(struct gate *gate, const struct trap *trap, uint8_t type,
                         const struct buf *body)
{
    gate->has_sent = true;
    if (channel_send(gate->channel_fd, type, body) == 0)
        return;
    struct error err = { 0 };
    error_format(&err, errno, "the command gate cannot reach the supervisor");
    trap_abort(trap->loop, &err);
}

static void record(struct gate *gate, const struct ruling *ruling, bool allowed, const char *why)
{
    const struct record_event event = {
        .kind = RECORD_COMMAND,
        .decision = allowed ? RECORD_ALLOW : RECORD_DENY,
        .target = ruling->command,
        .rule = ruling->rule->name,
        .detail = why,
    };
    cleanup_buf struct buf body = BUF_INIT(RECORD_EVENT_MAX);
    record_event_pack(&event, &body);
    send_message(gate, &ruling->trap, GATE_RECORD, &body);
}

static void deny(struct gate *gate, const struct ruling *ruling, const char *why)
{
    cleanup_free char *text = command_refusal(ruling->command, ruling->rule, why);
    if (gate->survivor.tid != ruling->trap.tid || !streq(gate->survivor.text, text)) {
        record(gate, ruling, false, why);
        refuse_tell(&ruling->trap, text);
    }
    gate->survivor.tid = refuse_exec(&ruling->trap) ? 0 : ruling->trap.tid;
    free(gate->survivor.text);
    gate->survivor.text = take_ptr(&text);
}

static void allow(struct gate *gate, const struct ruling *ruling)
{
    const struct command_rule *rule = ruling->rule;
    bool approved = rule->decision == POLICY_ASK;
    bool vouches = approved || rule_is_listed(rule);
    bool tracks_children = gate->rules.otherwise.decision != POLICY_ALLOW;
    if (approved || (tracks_children && (vouches || ruling->starts_interpreter))) {
        struct process_mark *mark = lineage_mark(&gate->lineage, &ruling->trap, true);
        if (mark) {
            mark->vouches |= vouches;
            mark->next_is_exempt = ruling->starts_interpreter;
            mark->approved = approved ? rule : mark->approved;
        }
    }
    if (vouches || !tally_count(&gate->tally, ruling->command, rule->name))
        record(gate, ruling, true, NULL);
    trap_continue(&ruling->trap);
}

/* Takes ruling->command. */
static void ask(struct gate *gate, struct ruling *ruling, const struct exec_request *request,
                const struct command_line *line)
{
    size_t slot = 0;
    while (slot < GATE_MAX_ASKS && gate->waiting[slot].command)
        slot++;
    if (slot == GATE_MAX_ASKS) {
        deny(gate, ruling, "too many commands are waiting for it");
        return;
    }
    /* An answer about "make" is none about a file of that name in the workspace. */
    const struct command_rule *rule = ruling->rule;
    cleanup_free char *subject =
        rule_is_listed(rule)
            ? xasprintf("%s%s%s", rule->program, *rule->rest ? " " : "", rule->rest)
        : line->installed
            ? command_subject(line)
            : xstrdup(request->file.real_path[0] ? request->file.real_path : request->path);
    cleanup_free char *detail = command_describe(line, QUESTION_DETAIL, false);
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, slot);
    const char *texts[] = { subject, detail, rule->name };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        buf_put_blob(&body, texts[i], strnlen(texts[i], GATE_MAX_TEXT - 1));
    send_message(gate, &ruling->trap, GATE_ASK, &body);
    gate->waiting[slot] = *ruling;
    ruling->command = NULL;
}

/* The hook, and the programs that an agent's launcher or the agent itself starts as part of it. */
static bool is_own_program(const struct gate *gate, const struct exec_request *request)
{
    const char *name = path_base(request->file.real_path);
    size_t length = strlen(gate->agent);
    return streq(request->file.real_path, INSIDE_PROGRAM) ||
           (length > 0 && strncmp(name, gate->agent, length) == 0 && strchr("-.", name[length]));
}

static bool is_exempt(struct gate *gate, const struct exec_request *request)
{
    if (!gate->launched || (request->file.installed && is_own_program(gate, request)))
        return true;
    struct process_mark *mark = lineage_mark(&gate->lineage, request->trap, false);
    if (mark && mark->next_is_exempt) {
        mark->next_is_exempt = false;
        return true;
    }
    return lineage_is_vouched_for(&gate->lineage, request->trap);
}

static bool is_git_step(const struct trap *trap, const struct command_line *line)
{
    cleanup_strv struct strv argv = { 0 };
    lineage_parent_argv(trap, &argv);
    cleanup_free struct word *words = NULL;
    size_t count = 0;
    while (count < argv.count) {
        struct word *word = ARRAY_PUSH(words, count);
        word->text = argv.items[count - 1];
    }
    return builtin_is_git_step(line, (struct words){ words, count });
}

/* Sets *line to the command that decided. */
static const struct command_rule *judge(struct gate *gate, const struct exec_request *request,
                                        struct command_line *line)
{
    *line = exec_command_line(request);
    line->exempt = gate->rules.otherwise.decision != POLICY_ALLOW && is_exempt(gate, request);
    const struct command_rule *rule = command_judge(&gate->rules, line).rule;
    if (rule->decision != POLICY_ALLOW && is_git_step(request->trap, line))
        return &rule_git_step;
    if (!request->file.interpreter[0])
        return rule;
    /* The kernel starts a script's interpreter without another call. */
    struct command_line inner = exec_interpreter_line(request);
    const struct command_rule *inner_rule = command_judge(&gate->rules, &inner).rule;
    if (inner_rule->decision <= rule->decision)
        return rule;
    *line = inner;
    return inner_rule;
}

/* npm starts as a script and goes on as node, and a shim as what it stands for. */
static bool was_approved(struct gate *gate, const struct ruling *ruling)
{
    const struct process_mark *mark = lineage_mark(&gate->lineage, &ruling->trap, false);
    return mark && mark->approved == ruling->rule;
}

static void rule_on(struct gate *gate, const struct exec_request *request)
{
    struct command_line line;
    struct ruling ruling = { .trap = *request->trap, .rule = judge(gate, request, &line) };
    enum policy_decision decision = ruling.rule->decision;
    /* Named without its arguments, a command that no rule is about is counted and not listed. */
    bool is_routine = decision == POLICY_ALLOW && !rule_is_listed(ruling.rule);
    ruling.command =
        is_routine ? text_escape(line.names[0]) : command_describe(&line, COMMAND_BRIEF, true);
    ruling.starts_interpreter = streq(path_base(request->file.interpreter), "env");
    gate->launched = true;
    if (decision == POLICY_DENY)
        deny(gate, &ruling, NULL);
    else if (decision == POLICY_ALLOW || was_approved(gate, &ruling))
        allow(gate, &ruling);
    else
        ask(gate, &ruling, request, &line);
    free(ruling.command);
}

/* Returns false, having done nothing, while the supervisor lags behind. */
static bool try_exec(void *context, const struct trap *trap)
{
    struct gate *gate = context;
    struct pollfd channel = { .fd = gate->channel_fd, .events = POLLOUT };
    if (gate->has_sent && poll(&channel, 1, 0) != 1)
        return false;
    gate->has_sent = false;
    cleanup_request struct exec_request request = { 0 };
    if (exec_request_read(&request, &gate->files, trap) < 0)
        trap_fail(trap, errno);
    else if (trap_is_waiting(trap))
        rule_on(gate, &request);
    return true;
}

static void on_exec(void *context, const struct trap *trap)
{
    if (!try_exec(context, trap))
        trap_park(trap, try_exec, NULL, context);
}

static int on_agent(void *context, struct message *message, struct error *err)
{
    struct gate *gate = context;
    if (!cursor_get_string(&message->body, gate->agent, sizeof gate->agent))
        return error_set(err, 0, "malformed name of an agent");
    return 0;
}

static int on_answer(void *context, struct message *message, struct error *err)
{
    struct gate *gate = context;
    uint64_t slot;
    char why[GATE_MAX_WHY];
    if (!cursor_get_u64(&message->body, &slot) || slot >= GATE_MAX_ASKS ||
        !gate->waiting[slot].command || !cursor_get_string(&message->body, why, sizeof why))
        return error_set(err, 0, "malformed answer about a command");
    struct ruling *ruling = &gate->waiting[slot];
    if (why[0])
        deny(gate, ruling, why);
    else if (trap_is_waiting(&ruling->trap))
        allow(gate, ruling);
    free(take_ptr(&ruling->command));
    return 0;
}

static int on_channel(void *context, struct error *err)
{
    static const struct message_rule from_supervisor[] = {
        [GATE_AGENT] = { .max_length = 64, .handle = on_agent },
        [GATE_ANSWER] = { .max_length = 12 + GATE_MAX_WHY, .handle = on_answer },
    };
    struct gate *gate = context;
    int result =
        channel_dispatch(gate->channel_fd, from_supervisor, ARRAY_SIZE(from_supervisor), gate, err);
    return result == 0 ? error_set(err, 0, "the supervisor is gone") : result;
}

int gate_start(const struct service_start *start, struct error *err)
{
    static struct gate gate;
    cleanup_fd int rules_fd = service_take(start, GATE_RULES);
    if (rules_fd < 0)
        return 0;
    gate.rules = RULES_INIT;
    gate.channel_fd = service_take(start, GATE_CHANNEL);
    cleanup_fd int tally_fd = service_take(start, GATE_TALLY);
    if (rules_read(&gate.rules, rules_fd, err) < 0 ||
        (tally_fd >= 0 && tally_open(&gate.tally, tally_fd, err) < 0) || on_channel(&gate, err) < 0)
        return error_wrap(err, "cannot start the command gate");
    gate.files.workspace = gate.rules.workspace;
    trap_watch(start->loop, gate.channel_fd, on_channel, &gate);
    trap_on(start->loop, SYS_execve, on_exec, &gate);
    trap_on(start->loop, SYS_execveat, on_exec, &gate);
    return 0;
}
