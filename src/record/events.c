/* Reads a record's events, and tests their hash chain. */
#include "record/events.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "record/store.h"

enum { FILE_MAX_BYTES = 64 << 20 };

static int check_format(struct events *events, struct error *err)
{
    ssize_t got = pread(events->fd, events->bytes, EVENTS_LINE_MAX, 0);
    struct cursor in = cursor_of(events->bytes, got > 0 ? (size_t)got : 0);
    struct cursor line;
    cleanup_json json_t *first = cursor_get_until(&in, '\n', &line)
                                     ? json_loadb((const char *)line.at, line.left, 0, NULL)
                                     : NULL;
    return places_check_format(err, "events.jsonl", store_get_number(first, "version"),
                               RECORD_FORMAT);
}

int events_open(struct events *events, const struct record_info *info, struct error *err)
{
    cleanup_free char *path = path_join(info->path, "events.jsonl");
    events->fd = fs_open_regular(AT_FDCWD, path);
    if (events->fd < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    events->bytes = xmalloc(EVENTS_LINE_MAX + 1);
    return check_format(events, err);
}

void events_close(struct events *events)
{
    close_fd(&events->fd);
    free(take_ptr(&events->bytes));
}

int events_next(struct events *events, struct cursor *line, struct error *err)
{
    for (;;) {
        struct cursor in = cursor_of(events->bytes + events->start, events->end - events->start);
        if (cursor_get_until(&in, '\n', line) || cursor_get_part(&in, EVENTS_LINE_MAX, line)) {
            events->bytes[events->start + line->left] = '\0';
            events->start = events->end - in.left;
            return 1;
        }
        memmove(events->bytes, in.at, in.left);
        events->start = 0;
        events->end = in.left;
        ssize_t got = TEMP_FAILURE_RETRY(
            read(events->fd, events->bytes + events->end, EVENTS_LINE_MAX - events->end));
        if (got <= 0)
            return got < 0 ? error_set(err, errno, "cannot read the log") : 0;
        events->end += (size_t)got;
    }
}

/* Within a JSON string these quotes would be escaped, so no target can imitate the member. */
static bool has_member(struct cursor line, const char *member)
{
    return memmem(line.at, line.left, member, strlen(member)) != NULL;
}

bool events_line_is_denial(struct cursor line)
{
    return has_member(line, ",\"decision\":\"deny\",");
}

int events_total(const struct record_info *info, struct record_totals *totals, struct error *err)
{
    cleanup_events struct events events = EVENTS_INIT;
    struct cursor line;
    int more = events_open(&events, info, err) < 0 ? -1 : 1;
    while (more > 0 && (more = events_next(&events, &line, err)) > 0) {
        bool denial = events_line_is_denial(line);
        if (!denial && !has_member(line, ",\"decision\":\"limit\","))
            continue;
        cleanup_json json_t *object = json_loadb((const char *)line.at, line.left, 0, NULL);
        struct record_event event = {
            .decision = denial ? RECORD_DENY : RECORD_LIMIT,
            .target = store_get_text(object, "target"),
            .detail = store_get_text(object, "detail"),
            .count = (uint64_t)store_get_number(object, "count"),
        };
        for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
            if (streq(record_kind_name(kind), store_get_text(object, "kind")))
                event.kind = kind;
        record_totals_add(totals, &event);
    }
    return more;
}

static struct digest digest_of_file(const struct record_info *info, const char *name)
{
    cleanup_free char *path = path_join(info->path, name);
    cleanup_buf struct buf content = BUF_INIT(FILE_MAX_BYTES);
    if (fs_read(AT_FDCWD, path, &content) < 0)
        return (struct digest){ "" };
    return digest_of(buf_text(&content), content.length);
}

static printf_like(3, 4) int fault(struct events_verdict *verdict, uint64_t line,
                                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    verdict->bad_line = line;
    text_copy(verdict->fault, sizeof verdict->fault, text);
    return 0;
}

/* Returns 1 if the line follows the one with this hash. */
static int check_line(struct events_verdict *verdict, struct cursor line, const struct digest *last)
{
    static const char before_hash[] = ",\"prev\":\"";
    const size_t tail = strlen(before_hash) + strlen(last->hex) + strlen("\"}");
    unsigned long long number = verdict->lines + 1;
    if (!cursor_skip_text(&line, "{\"seq\":"))
        return fault(verdict, number, "line %llu is not an event", number);
    unsigned long long found = strtoull((const char *)line.at, NULL, 10);
    if (found != number)
        return fault(verdict, number,
                     "line %llu holds event %llu: lines were removed, added or reordered", number,
                     found);
    if (line.left > tail && cursor_get_part(&line, line.left - tail, NULL) &&
        cursor_skip_text(&line, before_hash) && cursor_skip_text(&line, last->hex) &&
        cursor_equals(line, "\"}"))
        return 1;
    if (number == 1)
        return fault(verdict, 1, "run.json or line 1 was edited");
    return fault(verdict, number - 1, "line %llu or %llu was edited", number - 1, number);
}

int events_check(const struct record_info *info, struct events_verdict *verdict, struct error *err)
{
    cleanup_events struct events events = EVENTS_INIT;
    struct digest last = digest_of_file(info, "run.json");
    struct cursor line;
    int more;
    *verdict = (struct events_verdict){ .end_checked = info->end != NULL };
    if (events_open(&events, info, err) < 0)
        return err->code == ENOENT ? fault(verdict, 1, "events.jsonl is missing") : -1;
    while ((more = events_next(&events, &line, err)) > 0) {
        if (!check_line(verdict, line, &last))
            return 0;
        last = digest_of(line.at, line.left);
        verdict->lines++;
    }
    if (more < 0)
        return -1;
    unsigned long long lines = verdict->lines;
    unsigned long long written = (unsigned long long)store_get_number(info->end, "events");
    if (!streq(digest_of_file(info, "policy.json").hex,
               store_get_text(info->start, "policy_sha256")))
        return fault(verdict, 0, "policy.json was edited");
    if (!info->end)
        return 0;
    if (lines != written || events.end > events.start)
        return fault(verdict, lines + 1, "the log has %llu whole lines, but the run wrote %llu",
                     lines, written);
    if (!streq(last.hex, store_get_text(info->end, "last_sha256")))
        return fault(verdict, lines, "line %llu, the last, was edited", lines);
    return 0;
}
