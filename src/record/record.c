/* Writes a run's record. */
#include "record/record.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/fs.h"
#include "base/map.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "git/layout.h"
#include "record/store.h"
#include "record/sync.h"

enum {
    REPEATS_MAX_BYTES = 1 << 20, /* of memory, for the events whose repeats are being counted */
    REPEAT_OVERHEAD = 128,
    REPEAT_DELAY_MS = 1000,
    ARGV_MAX_BYTES = 64 << 10,
};

/* How often an event has happened since its last line. */
struct repeat {
    uint64_t count, bytes_sent, bytes_received;
};

struct record {
    char id[RECORD_ID_LENGTH + 1];
    char *path;
    int dir_fd, log_fd;
    uint64_t lines, log_bytes;
    struct digest last_line;
    struct map repeats; /* packed event without numbers -> struct repeat */
    size_t repeat_bytes;
    int64_t repeats_due_ms; /* 0 while no repeat waits */
    struct repeat unlisted[RECORD_KINDS][RECORD_DECISIONS];
    struct record_totals totals;
};

/* Sums stop where JSON's numbers stop being exact. */
static uint64_t add(uint64_t a, uint64_t b)
{
    const uint64_t most = 1ULL << 53;
    return a >= most || b >= most - a ? most : a + b;
}

static void count_into(struct repeat *repeat, const struct record_event *event)
{
    repeat->count = add(repeat->count, event->count ? event->count : 1);
    repeat->bytes_sent = add(repeat->bytes_sent, event->bytes_sent);
    repeat->bytes_received = add(repeat->bytes_received, event->bytes_received);
}

static struct record_event with_counts(struct record_event event, struct repeat repeat)
{
    event.count = repeat.count;
    event.bytes_sent = repeat.bytes_sent;
    event.bytes_received = repeat.bytes_received;
    return event;
}

static bool is_plain(const char *text)
{
    for (; *text; text++)
        if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\')
            return false;
    return true;
}

static void put_text(struct buf *line, const char *key, const char *text)
{
    cleanup_free char *cut = xstrndup(text ? text : "", RECORD_TEXT_MAX);
    if (is_plain(cut)) {
        buf_printf(line, ",\"%s\":\"%s\"", key, cut);
        return;
    }
    cleanup_json json_t *value = store_text(cut);
    cleanup_free char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    buf_printf(line, ",\"%s\":%s", key, quoted ? quoted : "\"\"");
}

static void put_number(struct buf *line, const char *key, uint64_t number)
{
    if (number)
        buf_printf(line, ",\"%s\":%llu", key, (unsigned long long)add(number, 0));
}

static int write_line(struct record *record, const struct record_event *event, struct error *err)
{
    cleanup_buf struct buf line = BUF_INIT(SIZE_MAX);
    buf_printf(&line, "{\"seq\":%llu,\"time\":\"%s\",\"kind\":\"%s\"",
               (unsigned long long)record->lines + 1, store_time_text(store_now_us()).text,
               record_kind_name(event->kind));
    put_text(&line, "target", event->target);
    buf_printf(&line, ",\"decision\":\"%s\"", record_decision_name(event->decision));
    put_text(&line, "rule", event->rule);
    if (event->hint && *event->hint)
        put_text(&line, "hint", event->hint);
    if (event->detail && *event->detail)
        put_text(&line, "detail", event->detail);
    put_number(&line, "count", event->count ? event->count : 1);
    put_number(&line, "bytes_sent", event->bytes_sent);
    put_number(&line, "bytes_received", event->bytes_received);
    put_number(&line, "version", record->lines == 0 ? RECORD_FORMAT : 0);
    buf_printf(&line, ",\"prev\":\"%s\"}\n", record->last_line.hex);

    if (fs_write_fd(record->log_fd, line.data, line.length) < 0) {
        error_set(err, errno, "cannot write to the record in '%s'", record->path);
        /* Half a line would break the chain for whatever can still be written. */
        if (ftruncate(record->log_fd, (off_t)record->log_bytes) < 0)
            close_fd(&record->log_fd);
        return error_hint(err, "make room there, for example with 'riegel gc'");
    }
    record->last_line = digest_of(line.data, line.length - 1);
    record->log_bytes += line.length;
    record->lines++;
    return 0;
}

/* Denials get room of their own, so that a flood of allowed events cannot hide one. */
static int write_within_limit(struct record *record, const struct record_event *event,
                              struct error *err)
{
    uint64_t limit = (uint64_t)RECORD_LOG_MAX_BYTES * (event->decision == RECORD_ALLOW ? 1 : 2);
    if (record->log_bytes < limit)
        return write_line(record, event, err);
    count_into(&record->unlisted[event->kind][event->decision], event);
    return 0;
}

int record_flush(struct record *record, struct error *err)
{
    if (!record->repeats_due_ms)
        return 0;
    MAP_FOREACH (entry, &record->repeats) {
        struct repeat *repeat = entry->value;
        struct record_event_copy copy;
        struct cursor in = cursor_of(entry->key, entry->length);
        if (!repeat->count || !record_event_unpack(&copy, &in))
            continue;
        struct record_event event = with_counts(copy.event, *repeat);
        if (write_within_limit(record, &event, err) < 0)
            return -1;
        *repeat = (struct repeat){ 0 };
    }
    record->repeats_due_ms = 0;
    return 0;
}

static void note_denial(struct record_totals *totals, const struct record_event *event)
{
    uint64_t count = event->count ? event->count : 1;
    const char *target = event->target ? event->target : "";
    totals->denials = add(totals->denials, count);
    for (size_t i = 0; i < ARRAY_SIZE(totals->first_denials); i++) {
        struct record_denial *denial = &totals->first_denials[i];
        if (i == totals->first_denial_count) {
            *denial = (struct record_denial){ event->kind, xstrndup(target, RECORD_TEXT_MAX), 0 };
            totals->first_denial_count++;
        }
        if (denial->kind == event->kind && strncmp(denial->target, target, RECORD_TEXT_MAX) == 0) {
            denial->count = add(denial->count, count);
            return;
        }
    }
}

void record_totals_add(struct record_totals *totals, const struct record_event *event)
{
    /* A refused ask is followed by the refusal of what was asked for. */
    if (event->decision == RECORD_DENY && event->kind != RECORD_ASK)
        note_denial(totals, event);
    if (event->decision == RECORD_LIMIT) {
        const char *text = event->detail && *event->detail ? event->detail : event->target;
        free(totals->limit);
        totals->limit = xstrndup(text ? text : "", RECORD_TEXT_MAX);
    }
}

int record_append(struct record *record, const struct record_event *event, struct error *err)
{
    record_totals_add(&record->totals, event);
    cleanup_buf struct buf key = BUF_INIT(RECORD_EVENT_MAX);
    struct record_event bare = with_counts(*event, (struct repeat){ 0 });
    record_event_pack(&bare, &key);

    /* Each question and each turn of the run keeps its place in the order. */
    bool counted = event->kind != RECORD_ASK && event->kind != RECORD_RUN;
    struct map_entry *known = counted ? map_find(&record->repeats, key.data, key.length) : NULL;
    if (known) {
        count_into(known->value, event);
        if (!record->repeats_due_ms)
            record->repeats_due_ms = clock_now_ms() + REPEAT_DELAY_MS;
    }
    bool full = record->repeat_bytes > REPEATS_MAX_BYTES;
    if ((full || clock_now_ms() >= record->repeats_due_ms) && record_flush(record, err) < 0)
        return -1;
    if (full) {
        map_free_with(&record->repeats, free);
        record->repeat_bytes = 0;
    }
    if (known)
        return 0;
    if (counted) {
        map_insert(&record->repeats, key.data, key.length)->value =
            xcalloc(1, sizeof(struct repeat));
        record->repeat_bytes += key.length + REPEAT_OVERHEAD;
    }
    return write_within_limit(record, event, err);
}

void record_totals_free(struct record_totals *totals)
{
    for (size_t i = 0; i < totals->first_denial_count; i++)
        free(totals->first_denials[i].target);
    free(totals->limit);
}

static void record_free(struct record *record)
{
    record_totals_free(&record->totals);
    map_free_with(&record->repeats, free);
    close_fd(&record->log_fd);
    close_fd(&record->dir_fd);
    free(record->path);
    free(record);
}

static int check_name(const char *name, struct error *err)
{
    cleanup_free char *escaped = text_escape(name);
    if (*name && *name != '-' && strlen(name) <= RECORD_NAME_MAX && streq(name, escaped))
        return 0;
    error_set(err, 0, "'%.200s' cannot be the name of a run", name);
    return error_hint(err, "use 1 to %d bytes of printable text that does not start with '-'",
                      RECORD_NAME_MAX);
}

static int make_folder(struct record *record, const struct places *places, struct error *err)
{
    cleanup_free char *runs = path_join(places->state_dir, "runs");
    cleanup_fd int runs_fd = places_make_state(runs, err);
    if (runs_fd < 0 || places_note_layout(places, err) < 0)
        return -1;
    int made;
    do {
        random_hex(record->id, sizeof record->id);
        made = mkdirat(runs_fd, record->id, 0700);
    } while (made < 0 && errno == EEXIST);
    if (made < 0)
        return error_set(err, errno, "cannot make a folder in '%s'", runs);
    record->path = path_join(runs, record->id);
    record->dir_fd = fs_open(runs_fd, record->id, O_PATH | O_DIRECTORY, 0);
    if (record->dir_fd >= 0)
        record->log_fd =
            fs_open(record->dir_fd, "events.jsonl", O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    struct flock whole = { .l_type = F_WRLCK };
    if (record->log_fd < 0 || fcntl(record->log_fd, F_OFD_SETLK, &whole) < 0)
        return error_set(err, errno, "cannot make the log in '%s'", record->path);
    return 0;
}

static json_t *describe_argv(const struct strv *argv)
{
    json_t *words = json_array();
    size_t room = ARGV_MAX_BYTES;
    for (size_t i = 0; argv && i < argv->count && room > 1; i++) {
        cleanup_free char *word = xstrndup(argv->items[i], room - 1);
        room -= strlen(word) + 1;
        json_array_append_new(words, store_text(word));
    }
    return words;
}

/* The branch, or the commit where HEAD is detached. */
static json_t *describe_head(const struct places *places)
{
    cleanup_free char *head = places->git_dir ? git_layout_read_ref(places->git_dir, "HEAD") : NULL;
    return store_path(head);
}

/* run.json comes last but for the first event, whose `prev` is that file's hash. */
static int write_start(struct record *record, const struct record_start *start, struct error *err)
{
    const struct places *places = start->places;
    const char *policy = start->policy_json;
    struct digest policy_digest = { 0 };
    if (policy) {
        cleanup_fd int fd =
            fs_open(record->dir_fd, "policy.json", O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (fd < 0 || fs_write_fd(fd, policy, strlen(policy)) < 0)
            return error_set(err, errno, "cannot write policy.json in '%s'", record->path);
        policy_digest = digest_of(policy, strlen(policy));
    }
    cleanup_json json_t *run = json_pack(
        "{si ss so so so so so so so so so so so sI ss}", "version", RECORD_FORMAT, "id",
        record->id, "action", store_text(start->action), "of", store_text(start->of), "name",
        store_text(start->name), "workspace", store_path(places->workspace), "git_dir",
        store_path(places->git_dir), "git_common_dir", store_path(places->git_common_dir), "head",
        describe_head(places), "argv", describe_argv(start->argv), "agent",
        store_text(start->agent), "mode", store_text(start->mode), "tier", store_text(start->tier),
        "started_us", (json_int_t)store_now_us(), "policy_sha256", policy_digest.hex);
    cleanup_free char *text = json_dumps(run, JSON_COMPACT);
    if (!text || fs_replace(record->dir_fd, "run.json", text, strlen(text), 0600) < 0)
        return error_set(err, text ? errno : ENOMEM, "cannot write run.json in '%s'", record->path);
    record->last_line = digest_of(text, strlen(text));

    /* Only the program: its arguments may hold a prompt or a secret, and events are passed on. */
    const char *program = start->argv && start->argv->count ? start->argv->items[0] : start->action;
    struct record_event event = { RECORD_RUN, RECORD_NOTE, .target = program, .detail = "start" };
    return write_line(record, &event, err);
}

struct record *record_create(const struct record_start *start, struct error *err)
{
    if (start->name && check_name(start->name, err) < 0)
        return NULL;
    struct record *record = xcalloc(1, sizeof *record);
    record->dir_fd = record->log_fd = -1;
    if (make_folder(record, start->places, err) == 0 && write_start(record, start, err) == 0)
        return record;
    if (err->code == ENOSPC || err->code == EDQUOT)
        error_format_hint(err, "make room there, for example with 'riegel gc', or set "
                               "XDG_STATE_HOME to a folder that has some");
    if (record->path && fs_remove_tree(AT_FDCWD, record->path) < 0)
        say("cannot remove '%s': %s", record->path, strerror(errno));
    record_free(record);
    return NULL;
}

static int write_unlisted(struct record *record, struct error *err)
{
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        for (enum record_decision decision = 0; decision < RECORD_DECISIONS; decision++) {
            struct record_event event = { kind, decision, .target = "*",
                                          .detail = "not listed, because the log was full" };
            event = with_counts(event, record->unlisted[kind][decision]);
            if (event.count && write_line(record, &event, err) < 0)
                return -1;
        }
    }
    return 0;
}

json_t *record_denied_json(const struct record_totals *totals)
{
    json_t *list = json_array();
    for (size_t i = 0; i < totals->first_denial_count; i++) {
        const struct record_denial *denial = &totals->first_denials[i];
        json_array_append_new(list, json_pack("{ss so sI}", "kind", record_kind_name(denial->kind),
                                              "target", store_text(denial->target), "count",
                                              (json_int_t)denial->count));
    }
    return list;
}

static int write_end(struct record *record, int exit_status, struct error *err)
{
    cleanup_free char *status = xasprintf("exit %d", exit_status);
    struct record_event event = { RECORD_RUN, RECORD_NOTE, .target = status, .detail = "end" };
    if (record_flush(record, err) < 0 || write_unlisted(record, err) < 0 ||
        write_line(record, &event, err) < 0)
        return -1;
    cleanup_json json_t *end = json_pack(
        "{sI si sI ss sI so}", "ended_us", (json_int_t)store_now_us(), "exit_status", exit_status,
        "events", (json_int_t)record->lines, "last_sha256", record->last_line.hex, "denials",
        (json_int_t)record->totals.denials, "limit", store_text(record->totals.limit));
    json_object_set_new(end, "denied", record_denied_json(&record->totals));
    if (store_write(record->dir_fd, "end.json", end, err) < 0)
        return error_wrap(err, "cannot close the record in '%s'", record->path);
    return 0;
}

int record_close(struct record *record, int exit_status, struct error *err)
{
    if (!record)
        return 0;
    int result = write_end(record, exit_status, err);
    if (record_sync(record->dir_fd) < 0 && result == 0)
        result = error_set(err, errno, "cannot write '%s' to the disk", record->path);
    record_free(record);
    return result;
}

const char *record_id(const struct record *record)
{
    return record->id;
}

const char *record_path(const struct record *record)
{
    return record->path;
}

int record_fd(const struct record *record)
{
    return record->dir_fd;
}

const struct record_totals *record_totals(const struct record *record)
{
    return &record->totals;
}
