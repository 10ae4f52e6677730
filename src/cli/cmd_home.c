/* riegel home: this repository's private home. */
#include "base/jsonc.h"
#include "base/text.h"
#include "cell/private_home.h"
#include "cell/view.h"
#include "cli/command.h"

#include <stdio.h>

static int print_path(const char *home, bool as_json)
{
    cleanup_free char *escaped = text_escape(home);
    cleanup_json json_t *whole = json_pack("{ss}", "path", escaped);
    if (as_json)
        json_dumpf(whole, stdout, 0);
    puts(as_json ? "" : home);
    return 0;
}

static int reset(const struct places *places, struct error *err)
{
    if (private_home_reset(places, err) < 0)
        return -1;
    say("the private home is empty; the next run copies your settings in again");
    return 0;
}

static int run_home(const struct args *args, struct error *err)
{
    const char *action = args->words.count ? args->words.items[0] : "";
    if (!streq(action, "path") && !streq(action, "reset")) {
        error_set(err, 0, "say what to do with the private home");
        return error_hint(err, "riegel home path, or riegel home reset");
    }
    cleanup_places struct places places = { 0 };
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    cleanup_free char *home = view_private_home(&places);
    return streq(action, "path") ? print_path(home, args_has(args, "json")) : reset(&places, err);
}

const struct command cmd_home = {
    .name = "home",
    .synopsis = "path [--json]\nreset",
    .summary = "show or empty this repository's private home",
    .about =
        "A cell's $HOME is private, and kept for each repository. 'path' prints where it lies;\n"
        "all in it was written by a cell, so run nothing from there. 'reset' deletes it, with\n"
        "its caches and the conversations that were held in cells.",
    .flags = (const struct flag[]){ { "workspace", 'C', "DIR", "another workspace" },
                                    { "json", 0, NULL, "print JSON" },
                                    { 0 } },
    .max_words = 1,
    .run = run_home,
};
