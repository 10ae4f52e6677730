/* riegel diff */
#include "base/text.h"
#include "changes/diff.h"
#include "cli/pager.h"
#include "cli/records.h"

#include <signal.h>

static int print_diff(struct diff *diff, const struct places *places, struct subject *subject,
                      const char *held_run, struct error *err)
{
    if (diff_held(diff, places, held_run, err) < 0)
        return -1;
    if (!subject)
        return 0;
    diff_commits(diff, subject);
    return diff_files(diff, subject, err);
}

static int show_diff(const struct args *args, struct error *err)
{
    const char *word = records_word(args);
    cleanup_places struct places here = { 0 };
    cleanup_subject struct subject subject = SUBJECT_INIT;
    cleanup_selection struct selection selection = { 0 };
    if (records_places(args, &here, err) < 0)
        return -1;
    int found = subject_choose(&subject, &here, word, err);
    if (found < 0)
        return -1;
    const struct places *places = found ? &subject.places : &here;
    const char *id = found ? subject.info.id : NULL;
    selection_parse(&selection, places, &args->rest);
    bool stat = args_has(args, "stat");
    struct diff_printer printer = {
        .out = stdout,
        .format = args_has(args, "json") ? DIFF_JSON
                  : stat                 ? DIFF_STAT
                                         : DIFF_PATCH,
        .colour = text_wants_colour(STDOUT_FILENO),
        .without_patch = stat,
    };
    cleanup_diff struct diff diff = { diff_print, &printer, &selection, .git.places = places };
    /* A reader that leaves early must not keep scratch files and folder modes from being put right.
     */
    signal(SIGPIPE, SIG_IGN);
    pid_t pager = printer.format == DIFF_JSON ? -1 : pager_start(places);
    int result = print_diff(&diff, places, found ? &subject : NULL, word ? id : NULL, err);
    if (result == 0)
        diff_print_end(&printer, id);
    if (fflush(stdout) != 0 && errno != EPIPE && result == 0)
        result = error_set(err, errno, "cannot write the output");
    clearerr(stdout);
    tree_close(&subject.host);
    pager_finish(pager);
    if (result == 0 && !printer.entries && printer.format != DIFF_JSON)
        say("%s", found && streq(subject.info.mode, "direct") ? "direct mode keeps no journal"
                                                              : "no changes to show");
    return result;
}

static const struct flag flags[] = {
    { "stat", 0, NULL, "one line for each file" },
    { 0 },
};

const struct command cmd_diff = {
    .name = "diff",
    .synopsis = "[RUN] [--stat] [-- PATH...]",
    .summary = "show what a run changed, and what is held or staged",
    .about =
        "Shows what a run changed: by default the latest that changed something, together with\n"
        "all that is held. Each new commit and each ignored folder is one line; name the folder\n"
        "to see what changed in it.",
    .flags = flags,
    .shared_flags = record_flags,
    .max_words = 1,
    .takes_rest = true,
    .run = show_diff,
};
