/* riegel runs */
#include "base/path.h"
#include "base/text.h"
#include "changes/summary.h"
#include "cli/records.h"
#include "record/store.h"

enum column {
    ID,
    NAME,
    STARTED,
    WORKSPACE,
    BRANCH,
    ENDED,
    FILES,
    LINES,
    WAITING,
    PROTECTED,
    DENIED,
    COMMAND,
    COLUMNS
};

enum { CELL_MAX = 40 };

static const char *const headings[COLUMNS] = {
    "ID",    "NAME",  "STARTED", "WORKSPACE", "BRANCH", "ENDED",
    "FILES", "LINES", "WAITING", "PROTECTED", "DENIED", "COMMAND",
};

static char *count_cell(long long count, const char *what)
{
    return count ? xasprintf("%lld%s", count, what) : xstrdup("");
}

static long long length_of(const json_t *summary, const char *key)
{
    return (long long)json_array_size(json_object_get(summary, key));
}

static char *workspace_cell(const struct places *places, const char *workspace)
{
    const char *below = path_below(workspace, places->home);
    return below ? path_join("~", below) : xstrdup(workspace);
}

static void add_row(struct strv *cells, const struct places *places, bool all,
                    const struct record_info *info, const json_t *summary)
{
    long long added = store_get_number(summary, "lines_added");
    long long removed = store_get_number(summary, "lines_removed");
    long long staged = store_get_number(summary, "staged");
    long long commits = length_of(summary, "protected_commits");
    char *row[COLUMNS] = {
        [ID] = xstrdup(info->id),
        [NAME] = xstrdup(info->name),
        [STARTED] = xstrdup(records_local_time(info->started_us, false).text),
        [WORKSPACE] = all ? workspace_cell(places, info->workspace) : xstrdup(""),
        [BRANCH] = xstrdup(store_get_text(summary, "branch")),
        [ENDED] = summary_ending(summary),
        [FILES] = count_cell(store_get_number(summary, "files_added") +
                                 store_get_number(summary, "files_modified") +
                                 store_get_number(summary, "files_deleted"),
                             ""),
        [LINES] = added || removed ? xasprintf("+%lld -%lld", added, removed) : xstrdup(""),
        [WAITING] = staged ? count_cell(staged, " staged")
                           : count_cell(length_of(summary, "held"), " held"),
        [PROTECTED] = count_cell(commits, commits == 1 ? " commit" : " commits"),
        [DENIED] = count_cell(store_get_number(summary, "denials"), ""),
        [COMMAND] = record_is_run(info)
                        ? xasprintf("%.*s%s", CELL_MAX, info->command,
                                    strlen(info->command) > CELL_MAX ? "..." : "")
                        : xasprintf("(%s%s%s)", info->action, *info->of ? " of " : "", info->of),
    };
    for (size_t i = 0; i < COLUMNS; i++) {
        strv_push(cells, text_escape(row[i]));
        free(row[i]);
    }
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* A column in which nothing stands is left out. */
static void print_table(const struct strv *cells)
{
    size_t widths[COLUMNS] = { 0 };
    bool used[COLUMNS] = { 0 };
    for (size_t i = 0; i < cells->count; i++) {
        size_t width = width_of(cells->items[i]);
        widths[i % COLUMNS] = width > widths[i % COLUMNS] ? width : widths[i % COLUMNS];
        used[i % COLUMNS] = used[i % COLUMNS] || (i >= COLUMNS && width);
    }
    for (size_t i = 0; i < cells->count; i++) {
        const char *text = *cells->items[i] ? cells->items[i] : "-";
        if (i % COLUMNS == COMMAND)
            puts(text);
        else if (used[i % COLUMNS])
            printf("%s%*s", text, (int)(widths[i % COLUMNS] - width_of(text) + 2), "");
    }
}

static int list_runs(const struct args *args, struct error *err)
{
    bool all = args_has(args, "all");
    bool as_json = args_has(args, "json");
    cleanup_places struct places places = { 0 };
    cleanup_record_list struct record_list list = { 0 };
    cleanup_strv struct strv cells = { 0 };
    cleanup_json json_t *summaries = json_array();
    if (records_places(args, &places, err) < 0 || record_list(&places, all, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < COLUMNS; i++)
        strv_add(&cells, headings[i]);
    for (size_t i = 0; i < list.count; i++) {
        cleanup_subject struct subject subject = SUBJECT_INIT;
        struct error problem;
        cleanup_json json_t *summary =
            subject_open(&subject, &places, list.items[i].id, false, &problem) < 0
                ? NULL
                : summary_of(&subject, NULL, &problem);
        if (!summary)
            say("run %s is left out: %s", list.items[i].id, problem.message);
        else if (as_json)
            json_array_append(summaries, summary);
        else
            add_row(&cells, &places, all, &subject.info, summary);
    }
    if (as_json)
        records_print_json(summaries);
    else if (list.count)
        print_table(&cells);
    else
        say("%s", all ? "there has been no run yet"
                      : "there has been no run in this workspace; --all lists the others");
    return 0;
}

static const struct flag flags[] = {
    { "all", 0, NULL, "the runs of every workspace" },
    { 0 },
};

const struct command cmd_runs = {
    .name = "runs",
    .synopsis = "[--all]",
    .summary = "list this workspace's runs, or everyone's",
    .about =
        "Lists runs, newest first: how each ended, what it changed, what is WAITING for 'riegel\n"
        "apply', how many of its commits touch PROTECTED names, and how often it was DENIED.",
    .flags = flags,
    .shared_flags = record_flags,
    .run = list_runs,
};
