/* riegel stop: ends a run that is going on. */
#include "cli/command.h"
#include "run/remote.h"

#include <stdio.h>

static int run_stop(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    cleanup_record_info struct record_info info = { 0 };
    if (remote_find_places(&places, args_value(args, "workspace"), err) < 0 ||
        remote_find_run(&places, args->words.count ? args->words.items[0] : NULL, &info, err) < 0 ||
        remote_stop(&info, err) < 0)
        return -1;
    printf("run %s has ended\n", info.id);
    return 0;
}

const struct command cmd_stop = {
    .name = "stop",
    .synopsis = "[RUN]",
    .summary = "end a run that is going on",
    .about =
        "The command gets SIGTERM, and two seconds later the cell is killed. The run exits\n"
        "with 143 and can be undone. RUN is an id, a unique prefix or a name; without one, it\n"
        "is this workspace's latest run that is still going on.",
    .flags =
        (const struct flag[]){ { "workspace", 'C', "DIR", "the workspace, if not the current one" },
                               { 0 } },
    .max_words = 1,
    .run = run_stop,
};
