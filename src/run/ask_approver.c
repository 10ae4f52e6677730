/* Consults the policy's approver: a program on the host that judges a question. */
#include "run/ask_state.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/taint.h"
#include "base/text.h"
#include "record/record.h"
#include "record/store.h"
#include "run/credentials.h"
#include "run/job.h"

#define OWN_APPROVER "riegel-approver"

enum {
    INPUT_FORMAT = 1,
    MAX_AT_ONCE = 4,
    MAX_CALLS = 1000,
    TIMEOUT_MS = 60 * 1000,
    MAX_EVENTS = 30,
    EVENT_BYTES = 32 * 1024,
};

struct run_approver {
    char *path;
    struct strv env;
    size_t running, calls;
    struct map denials; /* digest of an attempt -> reason: trying again must not find a yes */
};

struct consultation {
    struct run_approver *approver;
    struct job *job;
    struct digest attempt;
    approver_callback *callback;
    void *context;
};

/* A script finds its interpreter on PATH, which must not lead into a workspace. */
static char *clean_search_path(const struct places *places, const char *search)
{
    cleanup_free char *kept = taint_filter_search(places, search);
    return xasprintf("PATH=%s", kept);
}

int approver_prepare(struct run *run, struct error *err)
{
    const struct strv *argv = &run->policy->ask.approver;
    if (!argv->count)
        return 0;
    for (size_t i = 1; i < argv->count; i++) {
        if (*argv->items[i] == '/' && taint_on_way(&run->places, argv->items[i])) {
            error_set(err, 0, "ask.approver names '%s', which a cell can write", argv->items[i]);
            return error_hint(err,
                              "keep the approver's files outside every workspace; " TAINT_WAY_BACK);
        }
    }
    char *path = streq(argv->items[0], OWN_APPROVER)
                     ? places_own_file(OWN_APPROVER, err)
                     : spawn_find(&run->places, argv->items[0], err);
    if (!path)
        return error_wrap(err, "ask.approver");
    struct run_approver *approver = run->asks->approver = xcalloc(1, sizeof *approver);
    approver->path = path;
    for (char **entry = environ; *entry; entry++)
        strv_push(&approver->env, starts_with(*entry, "PATH=")
                                      ? clean_search_path(&run->places, *entry + strlen("PATH="))
                                      : xstrdup(*entry));
    return 0;
}

bool approver_is_busy(const struct run *run)
{
    return run->asks->approver->running >= MAX_AT_ONCE;
}

/* The record's last lines are already escaped, and free of credentials. */
static json_t *recent_events(const struct run *run)
{
    json_t *events = json_array();
    cleanup_fd int fd = fs_open_regular(record_fd(run->record), "events.jsonl");
    cleanup_buf struct buf tail = BUF_INIT(EVENT_BYTES);
    if (fd < 0 || (lseek(fd, -EVENT_BYTES, SEEK_END) < 0 && errno != EINVAL) ||
        fs_read_fd(fd, &tail) < 0)
        return events;
    struct cursor in = buf_cursor(&tail);
    for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
        cleanup_json json_t *event = json_loadb((const char *)line.at, line.left, 0, NULL);
        if (json_object_del(event, "prev") == 0)
            json_array_append(events, event);
        if (json_array_size(events) > MAX_EVENTS)
            json_array_remove(events, 0);
    }
    return events;
}

static void write_input(struct run *run, const struct question *question, struct buf *out)
{
    json_t *launch = json_array();
    for (size_t i = 0; i < run->plan.argv.count; i++)
        json_array_append_new(launch, store_text(run->plan.argv.items[i]));
    cleanup_json json_t *input = json_pack(
        "{sisssososs?soso}", "version", INPUT_FORMAT, "run", record_id(run->record), "workspace",
        store_text(run->places.workspace), "launch", launch, "guidance", run->policy->ask.guidance,
        "ask", question_to_json(question), "events", recent_events(run));
    json_object_del(json_object_get(input, "ask"), "answers");
    cleanup_free char *text = json_dumps(input, JSON_COMPACT);
    cleanup_free char *blanked = run_secrets_blank(run, text ? text : "");
    buf_printf(out, "%s\n", blanked);
}

/* The reason is left out, since the cell could reword it at will. */
static struct digest attempt_of(const struct question *question)
{
    cleanup_json json_t *attempt = question_to_json(question);
    json_object_del(attempt, "id");
    json_object_del(attempt, "reason");
    cleanup_free char *text = json_dumps(attempt, JSON_COMPACT);
    return digest_of(text, text ? strlen(text) : 0);
}

static char *failure_of(const struct job_result *result, struct ruling *ruling)
{
    const char *errors = (const char *)result->errors.at;
    int length = (int)strnlen(errors, RULING_MAX_REASON);
    length -= length && errors[length - 1] == '\n';
    if (result->failure)
        return xasprintf("it %s", result->failure);
    if (result->status != 0)
        return xasprintf("exit status %d%s%.*s", result->status, length ? ": " : "", length,
                         errors);
    return ruling_parse(ruling, result->output) ? NULL
                                                : xstrdup("it printed neither allow, deny nor ask");
}

static void on_done(void *context, const struct job_result *result)
{
    cleanup_free struct consultation *consultation = context;
    struct run_approver *approver = consultation->approver;
    approver->running--;
    struct ruling ruling = { .decision = POLICY_DENY };
    cleanup_free char *failure = failure_of(result, &ruling);
    if (!failure && ruling.decision == POLICY_DENY &&
        !map_has(&approver->denials, consultation->attempt.hex))
        map_put(&approver->denials, consultation->attempt.hex, xstrdup(ruling.reason));
    consultation->callback(consultation->context, &ruling, failure);
}

static struct job *start(struct run *run, const struct question *question,
                         struct consultation *consultation, struct error *err)
{
    const struct run_approver *approver = consultation->approver;
    cleanup_buf struct buf input = BUF_INIT(SIZE_MAX);
    write_input(run, question, &input);
    const struct job_request request = {
        .spawn = { .path = approver->path,
                   .argv = (const char *const *)run->policy->ask.approver.items,
                   .envp = (const char *const *)approver->env.items },
        .input = &input,
        .max_output = RULING_MAX_BYTES,
        .with_errors = true,
        .timeout_ms = TIMEOUT_MS,
    };
    return run_job_start(run, &request, on_done, consultation, err);
}

struct consultation *approver_consult(struct run *run, const struct question *question,
                                      approver_callback *callback, void *context)
{
    struct run_approver *approver = run->asks->approver;
    cleanup_free struct consultation *consultation = xmalloc(sizeof *consultation);
    *consultation =
        (struct consultation){ approver, NULL, attempt_of(question), callback, context };
    const char *reason = map_get(&approver->denials, consultation->attempt.hex);
    if (reason || approver->calls == MAX_CALLS) {
        struct ruling ruling = { .decision = reason ? POLICY_DENY : POLICY_ASK };
        text_copy(ruling.reason, sizeof ruling.reason,
                  reason ? reason : "it has been called as often as one run may");
        callback(context, &ruling, NULL);
        return NULL;
    }
    approver->calls++;
    struct error err;
    consultation->job = start(run, question, consultation, &err);
    if (!consultation->job) {
        callback(context, &(struct ruling){ .decision = POLICY_DENY }, err.message);
        return NULL;
    }
    approver->running++;
    return take_ptr(&consultation);
}

void approver_cancel(struct consultation *consultation)
{
    if (!consultation)
        return;
    consultation->approver->running--;
    run_job_cancel(consultation->job);
    free(consultation);
}

void approver_free(struct run *run)
{
    cleanup_free struct run_approver *approver = take_ptr(&run->asks->approver);
    if (!approver)
        return;
    free(approver->path);
    strv_free(&approver->env);
    map_free_with(&approver->denials, free);
}
