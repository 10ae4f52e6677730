/* One run as one page. It holds no script and loads nothing, and tells the browser so. */
#include "report/report.h"

#include "base/embedded.h"
#include "base/text.h"
#include "record/store.h"
#include "report/html.h"

#include <inttypes.h>

struct number {
    char text[24];
};

static struct number number(uint64_t value)
{
    struct number result;
    snprintf(result.text, sizeof result.text, "%" PRIu64, value);
    return result;
}

static size_t count_probes(const struct report *report, const char *result)
{
    size_t count = 0;
    size_t index;
    const json_t *probe;
    json_array_foreach (json_object_get(report->verify, "probes"), index, probe)
        count += streq(store_get_text(probe, "result"), result);
    return count;
}

static void write_verdict(FILE *out, const struct report *report)
{
    size_t probes = json_array_size(json_object_get(report->verify, "probes"));
    size_t blocked = count_probes(report, "blocked");
    size_t open = count_probes(report, "open");
    bool damaged = report->chain->fault[0];
    fprintf(out, "<div class=\"verdict %s\">",
            damaged || open               ? "bad"
            : probes && blocked == probes ? "good"
                                          : "unknown");
    if (probes == 0)
        html_element(out, "p",
                     "The boundary has not been tested under this policy. Run 'riegel verify' "
                     "with the run's options, and make this report again.");
    else if (blocked == probes)
        html_element(out, "p",
                     "The boundary held when it was last tested under this policy: all %zu "
                     "attempts to get past it were blocked.",
                     probes);
    else
        html_element(out, "p",
                     "When the boundary was last tested under this policy, %zu of %zu attempts "
                     "got past it, and %zu could not be judged. They are listed below.",
                     open, probes, probes - blocked - open);
    html_element(out, "p",
                 "Actions that riegel refused in this run: %s. Files held back for review: %zu.",
                 number((uint64_t)store_get_number(report->summary, "denials")).text,
                 json_array_size(json_object_get(report->summary, "held")));
    if (damaged)
        html_element(out, "p", "The record has been altered, so do not rely on this page: %s.",
                     report->chain->fault);
    else
        html_element(out, "p", "The record's hash chain is whole%s.",
                     report->chain->end_checked ? ""
                                                : " as far as it goes; the run has not closed it");
    fputs("</div>\n", out);
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "unknown";
}

static void write_facts(FILE *out, const struct report *report)
{
    const struct record_info *info = report->info;
    cleanup_free char *agent = xasprintf("%s, version %s", info->agent,
                                         or_unknown(store_get_text(report->versions, "agent")));
    cleanup_free char *ended = xasprintf(
        "%s, with exit status %d", store_get_text(report->summary, "ended"), info->exit_status);
    const char *const facts[][3] = {
        { "Name", info->name },
        { "Command", info->command },
        { "Project", info->workspace },
        { "Started", store_get_text(report->summary, "started") },
        { "Ended", info->end ? ended : store_get_text(report->summary, "state") },
        { "Tier", info->tier },
        { "Agent", *info->agent ? agent : "" },
        { "riegel", or_unknown(store_get_text(report->versions, "riegel")) },
        { "Linux", or_unknown(store_get_text(report->versions, "kernel")) },
    };
    html_element(out, "h2", "The run");
    html_table_begin(out, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        if (*facts[i][1])
            html_row(out, "", facts[i]);
    html_table_end(out);
}

static void write_list(FILE *out, const struct strv *lines)
{
    fputs("<ul>\n", out);
    for (size_t i = 0; i < lines->count; i++)
        html_element(out, "li", "%s", lines->items[i]);
    fputs("</ul>\n", out);
}

static void write_hosts(FILE *out, const struct activity *activity)
{
    cleanup_strv struct strv names = { 0 };
    MAP_FOREACH (entry, &activity->hosts)
        strv_add(&names, entry->key);
    strv_sort(&names);
    html_element(out, "h2", "Hosts");
    if (names.count == 0) {
        html_element(out, "p", "The run tried to reach none.");
        return;
    }
    html_table_begin(out, HTML_LIST("Host", "Allowed", "Refused", "Bytes sent", "Bytes received"));
    for (size_t i = 0; i < names.count; i++) {
        const struct host_activity *host = map_get(&activity->hosts, names.items[i]);
        html_row(out, host->denied ? "bad" : "",
                 HTML_LIST(names.items[i], number(host->allowed).text, number(host->denied).text,
                           number(host->sent).text, number(host->received).text));
    }
    html_table_end(out);
}

static void write_timeline(FILE *out, const struct activity *activity)
{
    html_element(out, "h2", "Timeline");
    if (json_array_size(activity->timeline) < activity->lines)
        html_element(out, "p", "%zu of %" PRIu64 " lines; 'riegel log' prints them all.",
                     json_array_size(activity->timeline), activity->lines);
    html_table_begin(out, HTML_LIST("Time (UTC)", "Kind", "Decision", "What", "Why", "Times"));
    size_t index;
    const json_t *event;
    json_array_foreach (activity->timeline, index, event) {
        const char *decision = store_get_text(event, "decision");
        const char *rule = store_get_text(event, "rule");
        const char *time = store_get_text(event, "time");
        cleanup_free char *clock =
            xstrndup(strchr(time, 'T') ? strchr(time, 'T') + 1 : time, strlen("00:00:00"));
        html_row(out, streq(decision, "deny") ? "bad" : "",
                 HTML_LIST(clock, store_get_text(event, "kind"), decision,
                           store_get_text(event, "target"),
                           *rule ? rule : store_get_text(event, "detail"),
                           number((uint64_t)store_get_number(event, "count")).text));
    }
    html_table_end(out);
}

static void write_probes(FILE *out, const json_t *verify)
{
    if (!verify)
        return;
    html_element(out, "h2", "Test of the boundary");
    html_element(out, "p", "'riegel verify' tried each of these against a decoy, at %s.",
                 or_unknown(store_get_text(verify, "time")));
    html_table_begin(out, HTML_LIST("Attempt", "Result", "Detail"));
    size_t index;
    const json_t *probe;
    json_array_foreach (json_object_get(verify, "probes"), index, probe) {
        const char *result = store_get_text(probe, "result");
        html_row(out, streq(result, "blocked") ? "" : "bad",
                 HTML_LIST(store_get_text(probe, "id"), result, store_get_text(probe, "detail")));
    }
    html_table_end(out);
}

void report_write(FILE *out, const struct report *report)
{
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n%s</style>\n",
            embedded_find("report/style.css")->text);
    html_element(out, "title", "riegel run %s", report->info->id);
    html_element(out, "h1", "riegel: report on run %s", report->info->id);
    write_verdict(out, report);
    write_facts(out, report);
    report_write_reach(out, report);
    html_element(out, "h2", "Changes");
    write_list(out, report->summary_lines);
    write_list(out, report->changes);
    write_hosts(out, report->activity);
    write_timeline(out, report->activity);
    write_probes(out, report->verify);
    report_write_policy(out, report);
    fprintf(out, "%s</html>\n", embedded_find("report/limits.html")->text);
}
