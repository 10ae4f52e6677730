/* riegel grant: widens a run that is going on. */
#include "cli/options.h"
#include "run/grants.h"
#include "run/remote.h"

#include <stdio.h>

static int run_grant(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    cleanup_grants struct grants grants = { 0 };
    cleanup_record_info struct record_info info = { 0 };
    cleanup_buf struct buf request = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_buf struct buf report = BUF_INIT(SIZE_MAX);
    if (remote_find_places(&places, args_value(args, "workspace"), err) < 0 ||
        options_parse_grants(args, &grants, err) < 0 ||
        grants_pack(grants.items, grants.count, &request, err) < 0 ||
        remote_find_run(&places, args->words.count ? args->words.items[0] : NULL, &info, err) < 0 ||
        remote_call(&info, REMOTE_GRANT, &request, &report, err) < 0)
        return -1;
    struct cursor lines = buf_cursor(&report);
    for (struct cursor line; cursor_get_until(&lines, '\n', &line);)
        printf("run %s: %.*s\n", info.id, (int)line.left, (const char *)line.at);
    return 0;
}

const struct command cmd_grant = {
    .name = "grant",
    .synopsis = "[RUN] GRANT...",
    .summary = "widen a run that is going on",
    .about =
        "The grant holds until the run ends. RUN is an id, a unique prefix or a name; without\n"
        "one, it is this workspace's latest run that is still going on. What the policy denies\n"
        "or locks cannot be granted.",
    .flags =
        (const struct flag[]){ GRANT_FLAGS,
                               { "workspace", 'C', "DIR", "the workspace, if not the current one" },
                               { 0 } },
    .max_words = 1,
    .run = run_grant,
};
