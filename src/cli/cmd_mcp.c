/* riegel mcp: runs a stdio MCP server behind the tool rules. */
#include "base/door.h"
#include "base/text.h"
#include "cli/options.h"
#include "mcp/judge.h"
#include "mcp/relay.h"
#include "steer/door.h"

#include <pthread.h>
#include <stdio.h>

static int consult_supervisor(void *context, const struct buf *query, struct buf *answer,
                              struct error *err)
{
    (void)context;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u8(&body, STEER_TOOLS);
    buf_put(&body, query->data, query->length);
    struct message reply;
    cleanup_fd int fd = door_call(DOOR_STEER, &body, &reply, err);
    if (fd < 0)
        return -1;
    buf_put(answer, reply.body.at, reply.body.left);
    return 0;
}

static void keep_answer(void *context, const struct buf *answer)
{
    buf_put(context, answer->data, answer->length);
}

static int consult_own_judge(void *context, const struct buf *query, struct buf *answer,
                             struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int result = mcp_judge_query(context, buf_cursor(query), keep_answer, answer, err);
    pthread_mutex_unlock(&lock);
    return result;
}

/* The terminal, if there is one, is the client's. */
static void ask_nobody(void *context, const struct mcp_matter *question, struct mcp_job *job)
{
    (void)context;
    if (question->detail)
        say_as("hint", "to accept the change: riegel mcp --forget SERVER");
    mcp_judge_resume(job, "nobody can be asked outside a cell");
}

static void print_denial(void *context, const struct mcp_matter *decision, bool allowed)
{
    (void)context;
    if (!allowed)
        say("denied: %s: %s (%s)", decision->subject, decision->detail, decision->rule);
}

static int forget(const struct places *places, const char *server, struct error *err)
{
    size_t count = 0;
    for (enum pins_source source = 0; source < PINS_SOURCES; source++) {
        cleanup_pins struct pins pins = PINS_INIT;
        if (pins_open(&pins, places->repository_state, source, err) < 0)
            return -1;
        count += pins_forget(&pins, server);
        if (pins_save(&pins, err) < 0)
            return -1;
    }
    say("forgot %zu pinned tool%s of %s", count, count == 1 ? "" : "s", server);
    return 0;
}

static int run_outside(const struct args *args, const char *server, struct error *err)
{
    /* The relay's second thread may use these until the process ends. */
    static struct places places;
    static struct mcp_judge judge;
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    if (args_has(args, "forget"))
        return forget(&places, server, err);
    judge = (struct mcp_judge){ .policy = options_load_policy(args, &places, NULL, err),
                                .repository_state = places.repository_state,
                                .source = PINS_HOST,
                                .ask = ask_nobody,
                                .record = print_denial };
    return judge.policy ? mcp_relay(server, args->rest.items, consult_own_judge, &judge, err) : -1;
}

static int run(const struct args *args, struct error *err)
{
    const char *server = args->words.count ? args->words.items[0] : "";
    if (!server[0] || args_has(args, "forget") != (args->rest.count == 0)) {
        error_set(err, 0, "give the server's name, and either its command after -- or --forget");
        return error_hint(err, "for example: riegel mcp files -- npx my-server");
    }
    if (strlen(server) >= MCP_MAX_NAME)
        return error_set(err, 0, "a server's name may have at most %d bytes", MCP_MAX_NAME - 1);
    if (!door_exists())
        return run_outside(args, server, err);
    if (args->flag_count > 0)
        return error_set(err, 0, "--%s works only outside a cell", args->flags[0].flag->name);
    return mcp_relay(server, args->rest.items, consult_supervisor, NULL, err);
}

static const struct flag flags[] = {
    { "forget", 0, NULL, "drop the server's pins, so that its tools are pinned afresh" },
    { "workspace", 'C', "DIR", "use this workspace's policy and pins" },
    { "policy", 0, "FILE", "add a layer of policy" },
    { 0 },
};

const struct command cmd_mcp = {
    .name = "mcp",
    .synopsis = "[OPTIONS] NAME -- SERVER...\n[OPTIONS] --forget NAME",
    .summary = "run a stdio MCP server behind the tool rules",
    .about = "Runs SERVER on this command's standard input and output. Tools that the policy's\n"
             "'tools' rules deny, as NAME/TOOL, are neither listed nor callable. Each tool's\n"
             "definition is pinned when first listed, and a change needs the user's consent.\n"
             "Outside a cell the server is not confined, and whatever would be asked is denied.\n"
             "The options work only there.",
    .flags = flags,
    .max_words = 1,
    .takes_rest = true,
    .run = run,
};
