/* riegel show */
#include "base/text.h"
#include "changes/summary.h"
#include "cli/records.h"
#include "record/store.h"

static void print_field(const char *label, const char *text)
{
    cleanup_free char *escaped = text_escape(text);
    if (*escaped)
        printf("%-10s %s\n", label, escaped);
}

static void print_summary(struct subject *subject, const json_t *summary)
{
    const struct record_info *info = &subject->info;
    cleanup_strv struct strv lines = { 0 };
    cleanup_free char *ending = summary_ending(summary);
    cleanup_free char *ended =
        info->end ? xasprintf("%s, %s", records_local_time(info->ended_us, true).text, ending)
                  : xstrdup(info->alive ? "not yet" : "riegel was killed");
    print_field("name", info->name);
    print_field("of run", info->of);
    print_field("command", info->command);
    print_field("workspace", info->workspace);
    print_field("branch", store_get_text(summary, "branch"));
    print_field("tier", info->tier);
    print_field("mode", info->mode);
    print_field("started", records_local_time(info->started_us, true).text);
    print_field("ended", ended);
    print_field("record", info->path);
    putchar('\n');
    summary_lines(subject, summary, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        cleanup_free char *escaped = text_escape(lines.items[i]);
        puts(escaped);
    }
}

static int show(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    cleanup_record_info struct record_info info = { 0 };
    cleanup_subject struct subject subject = SUBJECT_INIT;
    if (records_places(args, &places, err) < 0 ||
        record_find(&places, records_word(args), &info, err) < 0 ||
        subject_open(&subject, &places, info.id, false, err) < 0)
        return -1;
    cleanup_json json_t *summary = summary_of(&subject, NULL, err);
    if (!summary)
        return -1;
    if (args_has(args, "json"))
        records_print_json(summary);
    else
        print_summary(&subject, summary);
    return 0;
}

const struct command cmd_show = {
    .name = "show",
    .synopsis = "[RUN]",
    .summary = "print a run's summary",
    .about = "Prints a run's summary. RUN is an id, the start of one, or a name; by default it is\n"
             "this workspace's latest run.",
    .shared_flags = record_flags,
    .max_words = 1,
    .run = show,
};
