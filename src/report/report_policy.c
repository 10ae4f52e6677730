/* The report's sections about the policy: in plain words, and rule by rule. */
#include "report/report.h"

#include "base/text.h"
#include "record/store.h"
#include "report/html.h"

static char *value_text(const json_t *value)
{
    return json_is_string(value) ? xstrdup(json_string_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY);
}

/* Appends a sentence that lists the key's entries, if it has any. */
static void add_entries(struct buf *text, const struct report *report, const char *key,
                        const char *lead)
{
    cleanup_strv struct strv entries = { 0 };
    size_t index;
    const json_t *origin;
    json_array_foreach (json_object_get(report->policy, "origins"), index, origin) {
        const char *rule = store_get_text(origin, "rule");
        if (!streq(store_get_text(origin, "key"), key) || !starts_with(rule, key))
            continue;
        const char *entry = rule + strlen(key) + (rule[strlen(key)] != '\0');
        if (!strv_contains(&entries, entry))
            strv_add(&entries, entry);
    }
    cleanup_free char *list = strv_join(&entries, ", ");
    if (entries.count)
        buf_printf(text, " %s: %s.", lead, list);
}

static const char *writing_in(const char *mode)
{
    if (streq(mode, "read-only"))
        return "Nothing in the project.";
    if (streq(mode, "staged"))
        return "A copy of the project. Changes reach the real one only when the user applies them.";
    if (streq(mode, "direct"))
        return "The project, with no undo.";
    return "The project. Changes can be undone, and files that run unasked wait for the user.";
}

void report_write_reach(FILE *out, const struct report *report)
{
    const struct {
        const char *verb, *always;
        struct {
            const char *key, *lead;
        } lists[4];
    } rows[] = {
        { "Read",
          "The project, without its hidden files, and the system's programs.",
          { { "files.read", "Also" },
            { "files.write", "Also, and writable" },
            { "files.hide", "Hidden" },
            { "files.unhide", "Not hidden" } } },
        { "Write",
          writing_in(report->info->mode),
          { { "files.write", "Also, with no undo" },
            { "workspace.protect", "Never" },
            { "workspace.unprotect", "Not protected" } } },
        { "Reach",
          "Only what is listed here, or was allowed by an answer in the timeline.",
          { { "network.allow", "Hosts" },
            { "network.forward", "Ports on this machine" },
            { "network.sockets", "Sockets on this machine" },
            { "network.deny", "Never" } } },
        { "Use",
          "No key or token of the user's, unless listed here.",
          { { "credentials", "Used on its behalf, without its seeing them" },
            { "env.pass", "Variables that it could see" } } },
    };
    html_element(out, "h2", "What the agent could do");
    html_table_begin(out, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
        buf_put_text(&text, rows[i].always);
        for (size_t j = 0; j < ARRAY_SIZE(rows[i].lists) && rows[i].lists[j].key; j++)
            add_entries(&text, report, rows[i].lists[j].key, rows[i].lists[j].lead);
        html_row(out, "", HTML_LIST(rows[i].verb, buf_text(&text)));
    }
    html_table_end(out);
}

static char *origin_text(const json_t *origin)
{
    struct buf text = BUF_INIT(SIZE_MAX);
    buf_put_text(&text, store_get_text(origin, "layer"));
    if (*store_get_text(origin, "file"))
        buf_printf(&text, ", %s:%lld", store_get_text(origin, "file"),
                   (long long)store_get_number(origin, "line"));
    if (*store_get_text(origin, "preset"))
        buf_printf(&text, ", preset %s", store_get_text(origin, "preset"));
    return buf_take_text(&text);
}

void report_write_policy(FILE *out, const struct report *report)
{
    html_element(out, "h2", "Policy");
    html_element(out, "p", "SHA-256 %s", store_get_text(report->policy, "hash"));
    html_table_begin(out, HTML_LIST("Key", "Value", "From"));
    size_t index;
    const json_t *origin;
    json_array_foreach (json_object_get(report->policy, "origins"), index, origin) {
        cleanup_free char *value = value_text(json_object_get(origin, "value"));
        cleanup_free char *from = origin_text(origin);
        html_row(out, "", HTML_LIST(store_get_text(origin, "key"), value ? value : "", from));
    }
    html_table_end(out);
}
