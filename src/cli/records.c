/* What the commands that work on records have in common. */
#include "cli/records.h"

enum { LINES_LISTED = 40 };

const struct flag record_flags[] = {
    { "workspace", 'C', "DIR", "the workspace; by default the one around the current folder" },
    { "json", 0, NULL, "print JSON" },
    { 0 },
};

const struct flag request_flags[] = {
    { "dry-run", 0, NULL, "only list what would be done" },
    { "force", 0, NULL, "also overwrite what has changed since" },
    { 0 },
};

int records_places(const struct args *args, struct places *places, struct error *err)
{
    return places_find(places, args_value(args, "workspace"), err);
}

const char *records_word(const struct args *args)
{
    return args->words.count ? args->words.items[0] : NULL;
}

void records_request(const struct args *args, const struct places *places, struct request *request,
                     struct outcome *outcome)
{
    request->dry_run = args_has(args, "dry-run");
    request->force = args_has(args, "force");
    selection_parse(&request->selection, places, &args->rest);
    outcome->out = stdout;
    outcome->as_json = args_has(args, "json");
    outcome->line_limit = request->dry_run ? 0 : LINES_LISTED;
}

int records_finish(struct outcome *outcome, const struct request *request, const char *verb,
                   const char *run_id, struct error *err)
{
    int status = outcome_finish(outcome, request, verb, run_id);
    fflush(stdout);
    return selection_check_used(&request->selection, err) < 0 ? -1 : status;
}

void records_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
}

struct local_time records_local_time(int64_t time_us, bool with_seconds)
{
    struct local_time out = { "?" };
    time_t seconds = time_us / 1000000;
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, with_seconds ? "%F %T" : "%F %R", &parts);
    return out;
}
