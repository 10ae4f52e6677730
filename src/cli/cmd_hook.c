/* riegel hook: the program that the agents run before and after each tool call. */
#include "base/fs.h"
#include "cli/options.h"
#include "steer/hook/hook.h"

#include <stdio.h>

/* Sets *policy only outside a cell. */
static int load_rules(const struct args *args, struct command_rules *rules, struct policy **policy,
                      struct error *err)
{
    cleanup_fd int fd = open(INSIDE_RULES, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return rules_read(rules, fd, err);
    cleanup_places struct places places = { 0 };
    if (places_find(&places, NULL, err) < 0)
        return -1;
    *policy = options_load_policy(args, &places, NULL, err);
    return *policy ? rules_from_policy(rules, *policy, err) : -1;
}

static int respond(const struct args *args, enum hook_dialect dialect, struct error *err)
{
    cleanup_buf struct buf input = BUF_INIT(HOOK_MAX_INPUT);
    if (fs_read_fd(STDIN_FILENO, &input) < 0)
        return error_set(err, errno, "cannot read the hook's input");
    cleanup_hook_event struct hook_event event = { 0 };
    cleanup_rules struct command_rules rules = RULES_INIT;
    cleanup_policy struct policy *policy = NULL;
    if (hook_event_parse(&event, dialect, buf_cursor(&input), err) < 0 ||
        load_rules(args, &rules, &policy, err) < 0)
        return -1;
    cleanup_strv struct strv lines = { 0 };
    hook_respond(&event, &rules, policy, &lines);
    if (lines.count > 0) {
        cleanup_free char *answer = hook_event_answer(&event, &lines);
        puts(answer);
    }
    return 0;
}

static int run(const struct args *args, struct error *err)
{
    enum hook_dialect dialect = hook_find_dialect(args->words.count ? args->words.items[0] : "");
    if (dialect == HOOK_DIALECTS)
        return error_set(err, 0, "name the agent: claude, codex or copilot");
    if (isatty(STDIN_FILENO)) {
        error_set(err, 0, "the hook reads an agent's tool call, as JSON, from standard input");
        return error_hint(err, "to try a command by hand: riegel explain command 'TEXT'");
    }
    /* Some agents take any other status for a denial, and the gate still stands behind. */
    if (respond(args, dialect, err) < 0)
        error_print(err);
    return 0;
}

const struct command cmd_hook = {
    .name = "hook",
    .synopsis = "claude|codex|copilot",
    .summary = "the agents' tool hook (inside a cell)",
    .about = "Reads one of the agent's hook events from standard input. Before a tool call, it\n"
             "stops what the rules are sure to deny; after one, it tells the model what was\n"
             "denied and what to ask for. 'riegel claude' and its like install it by themselves.",
    .max_words = 1,
    .run = run,
};
