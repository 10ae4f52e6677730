/* Answers the hook and `riegel mcp` at the door. Looks at no file that the cell names: whether a
 * path exists on the host is not the cell's to know. */
#include "run/steer_state.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/paths.h"
#include "record/event.h"
#include "run/door.h"
#include "run/workspace.h"
#include "steer/door.h"
#include "steer/evidence.h"

#include <limits.h>

#define REPORTED "reported by the cell: stopped by the hook"

static void on_tools_answered(void *context, const struct buf *answer)
{
    cleanup_free int *fd = context;
    run_door_reply(*fd, answer);
    close_fd(fd);
}

static void judge_tools(struct run *run, int fd, struct cursor query)
{
    struct error err = { 0 };
    int *waiting_fd = xmalloc(sizeof *waiting_fd);
    *waiting_fd = fd;
    if (mcp_judge_query(&run->steer->judges[PINS_CELL], query, on_tools_answered, waiting_fd,
                        &err) == 0)
        return;
    run_door_refuse(fd, &err);
    close(fd);
    free(waiting_fd);
}

static void record_stopped(struct run *run, enum record_kind kind, const char *target,
                           const char *rule)
{
    run_record(run, &(struct record_event){ kind, RECORD_DENY, target, rule, .detail = REPORTED });
}

/* Each returns false for a request that it cannot accept. */
static bool judge_tool_names(struct run *run, struct cursor body, struct buf *reply)
{
    cleanup_strv struct strv readings = { 0 };
    if (body.left > STEER_MAX_TOOL_NAMES * 2 * MCP_MAX_NAME || !strv_unpack(&readings, &body) ||
        readings.count > STEER_MAX_TOOL_NAMES)
        return false;
    const char *tool;
    const struct policy_rule *rule = mcp_check_readings(run->policy, &readings, &tool);
    if (rule)
        record_stopped(run, RECORD_TOOL, tool, rule->name);
    buf_put_string(reply, rule ? rule->name : "");
    return true;
}

static bool judge_command(struct run *run, struct cursor body, struct buf *reply)
{
    (void)reply;
    cleanup_free char *target = NULL;
    const struct command_rule *rule = evidence_confirm(&run->steer->rules, body, &target);
    if (rule)
        record_stopped(run, RECORD_COMMAND, target, rule->name);
    return rule != NULL;
}

static const char *hiding_rule(const struct run *run, const char *path)
{
    const struct hidden_list *hidden = run_hidden_files(run);
    for (size_t i = 0; hidden && i < hidden->count; i++)
        if (path_within(path, hidden->items[i].path))
            return hidden->items[i].rule;
    const struct policy_rule *rule = policy_match_path(&run->policy->files.hide, path, 0);
    return rule ? rule->name : NULL;
}

static char *explain_missing(const struct run *run, const char *path)
{
    const struct cell_mount *mount = cell_plan_covering(&run->plan, path);
    bool is_home = mount && streq(mount->target, run->places.home);
    if ((mount && !is_home && !streq(mount->target, "/")) ||
        policy_find_grant(&run->policy->files.read, path))
        return NULL;
    cleanup_free char *word = text_shell_word(path);
    return xasprintf(
        "%s: %s, so the user's file of that name, if there is one, is not visible "
        "(files.read). If the task needs it, run: riegel ask --read %s",
        path, is_home ? "this sandbox has a home of its own" : "it is outside this sandbox", word);
}

static char *explain_read_only(const struct run *run, const char *path)
{
    const struct cell_mount *mount = cell_plan_covering(&run->plan, path);
    if (mount && (mount->flags & CELL_WRITABLE))
        return NULL;
    return xasprintf("%s: in this sandbox only the workspace, the home and /tmp can be written "
                     "(files.write). Write there, or ask the user to start riegel with --write",
                     path);
}

/* The broker reports its own refusals in the workspace. */
static char *explain_failure(const struct run *run, enum path_failure failure, const char *path)
{
    const char *rule = hiding_rule(run, path);
    if (rule)
        return xasprintf("%s: it is hidden from this sandbox (%s). Only the user can change that",
                         path, rule);
    if (!path_within(path, run->places.workspace))
        return failure == FAILED_MISSING     ? explain_missing(run, path)
               : failure == FAILED_READ_ONLY ? explain_read_only(run, path)
                                             : NULL;
    if (failure != FAILED_READ_ONLY || run->policy->workspace.mode != MODE_READ_ONLY)
        return NULL;
    return xasprintf("%s: the workspace is read-only in this run (workspace.mode). Only the user "
                     "can change that",
                     path);
}

static bool explain_paths(struct run *run, struct cursor body, struct buf *reply)
{
    cleanup_strv struct strv lines = { 0 };
    for (size_t i = 0; i < STEER_MAX_PATHS && body.left > 0; i++) {
        uint8_t failure;
        char given[PATH_MAX];
        if (!cursor_get_u8(&body, &failure) || failure >= PATH_FAILURES ||
            !cursor_get_string(&body, given, sizeof given))
            return false;
        cleanup_free char *path = path_clean("/", given);
        char *line = explain_failure(run, (enum path_failure)failure, path);
        if (line)
            strv_push(&lines, line);
    }
    strv_pack(&lines, reply);
    return true;
}

void run_steer_door(struct run *run, int fd, struct cursor body)
{
    static bool (*const handlers[STEER_REQUESTS])(struct run *, struct cursor, struct buf *) = {
        [STEER_TOOL_NAMES] = judge_tool_names,
        [STEER_COMMAND] = judge_command,
        [STEER_PATHS] = explain_paths,
    };
    cleanup_fd int caller_fd = fd;
    uint8_t request;
    if (!run->steer || !cursor_get_u8(&body, &request))
        return;
    if (request == STEER_TOOLS) {
        judge_tools(run, take_fd(&caller_fd), body);
        return;
    }
    cleanup_buf struct buf reply = BUF_INIT(CHANNEL_MAX_BODY);
    if (request < STEER_REQUESTS && handlers[request] && handlers[request](run, body, &reply)) {
        run_door_reply(caller_fd, &reply);
        return;
    }
    struct error err = { 0 };
    error_format(&err, 0, "the request does not hold up");
    run_door_refuse(caller_fd, &err);
}
