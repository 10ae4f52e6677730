/* riegel log */
#include "base/fs.h"
#include "base/text.h"
#include "cli/records.h"
#include "record/events.h"
#include "record/store.h"

#include <poll.h>
#include <sys/inotify.h>

enum { FOLLOW_RECHECK_MS = 1000 };

static struct local_time local_time_of(const char *utc)
{
    struct tm parts = { 0 };
    if (!strptime(utc, "%Y-%m-%dT%H:%M:%S", &parts))
        return (struct local_time){ "?" };
    return records_local_time((int64_t)timegm(&parts) * 1000000, true);
}

static void add_part(struct buf *line, const char *before, const char *text, const char *after)
{
    if (*text)
        buf_printf(line, "%s%s%s", before, text, after);
}

static void print_event(struct cursor text)
{
    cleanup_json json_t *event = json_loadb((const char *)text.at, text.left, 0, NULL);
    cleanup_buf struct buf line = BUF_INIT(SIZE_MAX);
    long long count = store_get_number(event, "count");
    long long sent = store_get_number(event, "bytes_sent");
    long long received = store_get_number(event, "bytes_received");
    if (!json_is_object(event)) {
        puts("(a damaged line; 'riegel log --check' says which)");
        return;
    }
    buf_printf(&line, "%s %-7s %-6s %s", local_time_of(store_get_text(event, "time")).text,
               store_get_text(event, "kind"), store_get_text(event, "decision"),
               store_get_text(event, "target"));
    add_part(&line, " (", store_get_text(event, "detail"), ")");
    if (count > 1)
        buf_printf(&line, " x%lld", count);
    if (sent || received)
        buf_printf(&line, ", %lld bytes sent, %lld received", sent, received);
    add_part(&line, " [", store_get_text(event, "rule"), "]");
    add_part(&line, " hint: ", store_get_text(event, "hint"), "");
    cleanup_free char *escaped = text_escape(buf_text(&line));
    puts(escaped);
}

static int print_new(const struct args *args, struct events *events, struct error *err)
{
    bool denied = args_has(args, "denied");
    bool as_json = args_has(args, "json");
    struct cursor line;
    int more = 0;
    while (!ferror(stdout) && (more = events_next(events, &line, err)) > 0) {
        if (denied && !events_line_is_denial(line))
            continue;
        if (as_json)
            puts((const char *)line.at);
        else
            print_event(line);
    }
    return more < 0 ? -1 : 0;
}

static int follow(const struct args *args, const struct record_info *info, struct events *events,
                  struct error *err)
{
    cleanup_fd int dir_fd = fs_open(AT_FDCWD, info->path, O_PATH | O_DIRECTORY, 0);
    cleanup_fd int watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    /* Without a watch, which may be refused for its limits, the time-out alone keeps this going. */
    inotify_add_watch(watch_fd, fs_fd_link(events->fd).path, IN_MODIFY | IN_CLOSE_WRITE);
    for (;;) {
        bool alive = record_is_alive(dir_fd);
        if (print_new(args, events, err) < 0)
            return -1;
        if (!alive || fflush(stdout) != 0)
            return 0;
        char notices[4096];
        if (poll(&(struct pollfd){ .fd = watch_fd, .events = POLLIN }, 1, FOLLOW_RECHECK_MS) > 0 &&
            read(watch_fd, notices, sizeof notices) < 0)
            close_fd(&watch_fd);
    }
}

static int check(const struct args *args, const struct record_info *info, struct error *err)
{
    struct events_verdict verdict;
    if (args_has(args, "follow") || args_has(args, "denied"))
        return error_set(err, 0, "--check tests the whole log; leave out --follow and --denied");
    if (events_check(info, &verdict, err) < 0)
        return -1;
    bool intact = !*verdict.fault;
    if (args_has(args, "json")) {
        cleanup_json json_t *result =
            json_pack("{ss sb sI sb so so}", "run", info->id, "ok", intact, "events",
                      (json_int_t)verdict.lines, "closed", verdict.end_checked, "line",
                      verdict.bad_line ? json_integer((json_int_t)verdict.bad_line) : json_null(),
                      "fault", store_text(intact ? NULL : verdict.fault));
        records_print_json(result);
    } else if (intact) {
        printf("The hash chain of run %s is intact: %llu events.%s\n", info->id,
               (unsigned long long)verdict.lines,
               verdict.end_checked ? ""
                                   : " The record is not closed, so its end cannot be checked.");
    } else {
        printf("The hash chain of run %s is broken: %s.\n", info->id, verdict.fault);
    }
    return intact ? 0 : EXIT_FINDING;
}

static int show_log(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    cleanup_record_info struct record_info info = { 0 };
    cleanup_events struct events events = EVENTS_INIT;
    if (records_places(args, &places, err) < 0 ||
        record_find(&places, records_word(args), &info, err) < 0)
        return -1;
    if (args_has(args, "check"))
        return check(args, &info, err);
    if (events_open(&events, &info, err) < 0)
        return -1;
    return args_has(args, "follow") ? follow(args, &info, &events, err)
                                    : print_new(args, &events, err);
}

static const struct flag flags[] = {
    { "denied", 0, NULL, "only what was denied" },
    { "follow", 'f', NULL, "go on until the run ends" },
    { "check", 0, NULL, "test the hash chain; the exit status is 1 if it is broken" },
    { 0 },
};

const struct command cmd_log = {
    .name = "log",
    .synopsis = "[RUN] [--denied] [--follow] [--check]",
    .summary = "show what happened in a run",
    .about =
        "Shows a run's events, oldest first; with --json, one object a line. RUN is an id, the\n"
        "start of one, or a name; by default it is this workspace's latest run.",
    .flags = flags,
    .shared_flags = record_flags,
    .max_words = 1,
    .run = show_log,
};
