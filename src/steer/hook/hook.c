/* Decides what the hook tells the model. */
#include "steer/hook/hook.h"

#include "base/door.h"
#include "base/fs.h"
#include "base/text.h"
#include "mcp/rules.h"
#include "steer/door.h"
#include "steer/hook/failures.h"
#include "steer/review.h"

/* The number of the last denial that the model was told. The cell's /tmp ends with the run. */
#define TOLD_FILE "/tmp/.riegel-told"

enum { MAX_DENIALS_TOLD = 10 };

static bool call(enum door_request request, const struct buf *body, struct message *reply)
{
    struct error ignored;
    cleanup_fd int fd = door_call(request, body, reply, &ignored);
    return fd >= 0;
}

static struct buf steer_request(enum steer_request request)
{
    struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u8(&body, (uint8_t)request);
    return body;
}

static uint64_t read_told(void)
{
    uint64_t sequence = 0;
    cleanup_fd int fd = open(TOLD_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, &sequence, sizeof sequence) == sizeof sequence ? sequence : 0;
}

static void write_told(uint64_t sequence)
{
    cleanup_fd int fd =
        open(TOLD_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd >= 0)
        (void)!write(fd, &sequence, sizeof sequence);
}

static char *read_denial(struct cursor *in, uint64_t *sequence)
{
    uint64_t count;
    cleanup_free char *kind = NULL;
    cleanup_free char *target = NULL;
    cleanup_free char *rule = NULL;
    cleanup_free char *hint = NULL;
    if (!cursor_get_u64(in, sequence) || !cursor_get_u64(in, &count) ||
        !cursor_dup_string(in, &kind) || !cursor_dup_string(in, &target) ||
        !cursor_dup_string(in, &rule) || !cursor_dup_string(in, &hint))
        return NULL;
    const char *lead = starts_with(hint, "riegel ask") ? ". If the task needs it, run: "
                       : hint[0]                       ? ". "
                                                       : "";
    return xasprintf("denied: %s %s (%s)%s%s", kind, target, rule, lead, hint);
}

/* Adds the denials that the model has not been told, and notes that it now has. */
static void add_denials(struct strv *lines)
{
    uint64_t told = read_told();
    cleanup_buf struct buf body = BUF_INIT(sizeof told);
    buf_put_u64(&body, told);
    struct message reply;
    if (!call(DOOR_WHY, &body, &reply))
        return;
    size_t count = 0;
    uint64_t sequence;
    for (char *line; (line = read_denial(&reply.body, &sequence)); count++) {
        told = sequence > told ? sequence : told;
        if (count < MAX_DENIALS_TOLD)
            strv_push(lines, line);
        else
            free(line);
    }
    if (count > MAX_DENIALS_TOLD)
        strv_add(lines, "there were more denials; `riegel why` lists them");
    if (count > 0)
        write_told(told);
}

static void add_failures(const struct hook_event *event, const char *home, struct strv *lines)
{
    cleanup_buf struct buf body = steer_request(STEER_PATHS);
    struct message reply;
    cleanup_strv struct strv explained = { 0 };
    if (hook_find_failures(event, home, &body) == 0 || !call(DOOR_STEER, &body, &reply) ||
        !strv_unpack(&explained, &reply.body))
        return;
    for (size_t i = 0; i < explained.count; i++)
        strv_add(lines, explained.items[i]);
}

/* The gate will never see the command, so the record hears of it from here. */
static void report_command(const struct review *review, struct strv *lines)
{
    add_denials(lines);
    cleanup_buf struct buf body = steer_request(STEER_COMMAND);
    buf_put(&body, buf_text(&review->evidence), review->evidence.length);
    struct message reply;
    cleanup_strv struct strv told_already = { 0 };
    if (call(DOOR_STEER, &body, &reply))
        add_denials(&told_already);
}

static void check_command(const struct hook_event *event, const struct command_rules *rules,
                          bool in_cell, struct strv *lines)
{
    cleanup_review struct review review = { 0 };
    review_text(&review, rules, event->cwd, event->command);
    const struct review_item *worst = review_worst(&review);
    if (!worst || worst->decision != POLICY_DENY)
        return;
    strv_push(lines, command_refusal(worst->target, worst->rule, NULL));
    strv_add(lines, "no part of this tool call has run");
    if (in_cell)
        report_command(&review, lines);
}

/* For servers that `riegel mcp` does not wrap, such as those that a project configures. */
static void check_tool(const struct hook_event *event, const struct policy *policy,
                       struct strv *lines)
{
    cleanup_strv struct strv readings = { 0 };
    hook_event_tool_names(event, &readings);
    if (readings.count == 0)
        return;
    cleanup_free char *rule_name = NULL;
    if (policy) {
        const char *tool;
        const struct policy_rule *rule = mcp_check_readings(policy, &readings, &tool);
        rule_name = rule ? xstrdup(rule->name) : NULL;
    } else {
        cleanup_buf struct buf body = steer_request(STEER_TOOL_NAMES);
        strv_pack(&readings, &body);
        struct message reply;
        if (!call(DOOR_STEER, &body, &reply) || !cursor_dup_string(&reply.body, &rule_name))
            return;
    }
    if (rule_name && rule_name[0])
        strv_push(lines, xasprintf("denied: %s: the user's policy forbids this tool (%s)",
                                   event->tool, rule_name));
}

void hook_respond(const struct hook_event *event, const struct command_rules *rules,
                  const struct policy *policy, struct strv *lines)
{
    if (event->is_before && event->command) {
        check_command(event, rules, !policy, lines);
    } else if (event->is_before) {
        check_tool(event, policy, lines);
    } else if (event->is_after && !policy) {
        add_denials(lines);
        add_failures(event, rules->home, lines);
    }
}
