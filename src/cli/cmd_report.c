/* riegel report */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/summary.h"
#include "cli/records.h"
#include "record/store.h"
#include "report/report.h"

enum { CHANGES_LISTED = 200 };

static void list_changes(const struct subject *subject, struct strv *lines)
{
    size_t more = 0;
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        mode_t before = change->before.state.mode;
        mode_t after = change->after.mode;
        if (!change_matters(change) || subject_in_own_git(subject, change->root, change->path) ||
            S_ISDIR(after ? after : before))
            continue;
        if (lines->count == CHANGES_LISTED)
            more++;
        else
            strv_push(lines, xasprintf("%s %s",
                                       !before  ? "added"
                                       : !after ? "deleted"
                                                : "changed",
                                       change->path));
    }
    if (more)
        strv_push(lines, xasprintf("and %zu more; 'riegel diff' shows them all", more));
}

static json_t *read_verify(const struct places *places, const json_t *policy)
{
    struct error unused;
    cleanup_free char *name = xasprintf("verify/%s.json", store_get_text(policy, "hash"));
    cleanup_fd int state_fd = fs_open(AT_FDCWD, places->state_dir, O_PATH | O_DIRECTORY, 0);
    return state_fd < 0 ? NULL : store_read(state_fd, name, &unused);
}

/* The file is replaced, not written through: a cell may have left a symlink under its name. */
static int save(const char *file, const struct report *report, struct error *err)
{
    if (streq(file, "-")) {
        report_write(stdout, report);
        return 0;
    }
    cleanup_free char *page = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&page, &length);
    if (out)
        report_write(out, report);
    cleanup_free char *folder = path_parent(file);
    cleanup_fd int folder_fd = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    mode_t mask = umask(0);
    umask(mask);
    if (!out || fclose(out) != 0 || folder_fd < 0 ||
        fs_replace(folder_fd, path_base(file), page, length, 0666 & ~mask) < 0)
        return error_set(err, errno, "cannot write '%s'", file);
    return 0;
}

static int write_report(const struct places *places, struct subject *subject, const char *file,
                        struct error *err)
{
    struct error unused;
    struct events_verdict chain = { 0 };
    cleanup_activity struct activity activity = { 0 };
    cleanup_json json_t *policy = store_read(subject->record_fd, "policy.json", err);
    cleanup_json json_t *summary = policy ? summary_of(subject, NULL, err) : NULL;
    if (!summary || events_check(&subject->info, &chain, err) < 0 ||
        activity_read(&activity, &subject->info, err) < 0)
        return -1;
    cleanup_json json_t *versions = store_read(subject->record_fd, "versions.json", &unused);
    cleanup_json json_t *verify = read_verify(places, policy);
    cleanup_strv struct strv lines = { 0 };
    cleanup_strv struct strv changes = { 0 };
    summary_lines(subject, summary, &lines);
    if (lines.count && starts_with(lines.items[lines.count - 1], "next:"))
        strv_remove(&lines, lines.count - 1);
    list_changes(subject, &changes);
    const struct report report = { &subject->info, policy,   versions,  verify, summary,
                                   &lines,         &changes, &activity, &chain };
    return save(file, &report, err);
}

static int run_report(const struct args *args, struct error *err)
{
    const char *file = args_value(args, "html");
    if (!file) {
        error_set(err, 0, "say where the page is to go");
        return error_hint(err,
                          "riegel report --html report.html; for JSON, see show, log and verify");
    }
    cleanup_places struct places places = { 0 };
    cleanup_record_info struct record_info info = { 0 };
    cleanup_subject struct subject subject = SUBJECT_INIT;
    if (records_places(args, &places, err) < 0 ||
        record_find(&places, records_word(args), &info, err) < 0)
        return -1;
    if (!record_is_run(&info)) {
        error_set(err, 0, "%s is an %s, not a run", info.id, info.action);
        return error_hint(err, "report on %s instead", info.of);
    }
    return subject_open(&subject, &places, info.id, false, err) < 0
               ? -1
               : write_report(&places, &subject, file, err);
}

const struct command cmd_report = {
    .name = "report",
    .synopsis = "[RUN] --html FILE",
    .summary = "policy, test results and activity of a run as one page",
    .flags = (const struct flag[]){ { "html", 0, "FILE", "where to write the page; - for stdout" },
                                    { "workspace", 'C', "DIR", "another workspace" },
                                    { 0 } },
    .max_words = 1,
    .run = run_report,
};
