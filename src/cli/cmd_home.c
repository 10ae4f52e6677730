/* riegel home: this repository's private home. */
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/text.h"
#include "cell/view.h"
#include "cli/command.h"

#include <stdio.h>
#include <sys/file.h>

static int print_path(const char *home, bool as_json)
{
    cleanup_free char *escaped = text_escape(home);
    cleanup_json json_t *whole = json_pack("{ss}", "path", escaped);
    if (as_json)
        json_dumpf(whole, stdout, 0);
    puts(as_json ? "" : home);
    return 0;
}

/* Every run holds a shared lock on the folder above the home, where no cell can reach. */
static int reset(const struct places *places, const char *home, struct error *err)
{
    cleanup_fd int lock_fd = fs_open(AT_FDCWD, places->repository_state, O_RDONLY | O_DIRECTORY, 0);
    if (lock_fd >= 0 && flock(lock_fd, LOCK_EX | LOCK_NB) < 0) {
        error_set(err, 0, "a run is using the private home");
        return error_hint(err, "'riegel runs' lists it, and 'riegel stop' ends it");
    }
    if (fs_remove_tree(AT_FDCWD, home) < 0)
        return error_set(err, errno, "cannot remove '%s'", home);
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
    return streq(action, "path") ? print_path(home, args_has(args, "json"))
                                 : reset(&places, home, err);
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
