/* Answers the filter's queries from the tool rules, the pins and the user. */
#include "mcp/judge.h"

#include "base/text.h"
#include "mcp/query.h"

enum { MAX_JOBS = 256 };

#define PIN_RULE "built-in: tool pin"

struct entry {
    char *tool; /* "SERVER/TOOL", escaped */
    struct digest digest;
    char *excerpt;
    const char *asking_rule; /* set while the entry needs an answer */
    char refusal[MCP_MAX_REFUSAL];
};

struct mcp_job {
    struct mcp_judge *judge;
    mcp_answered *callback;
    void *context;
    struct entry *entries;
    size_t count, next;
};

static bool is_call(const struct entry *entry)
{
    return entry->digest.hex[0] == '\0';
}

static void record(const struct mcp_job *job, const struct entry *entry, const char *rule,
                   const char *detail, bool allowed)
{
    const struct mcp_matter decision = { entry->tool, rule, detail };
    job->judge->record(job->judge->context, &decision, allowed);
}

static void refuse(const struct mcp_job *job, struct entry *entry, const char *rule,
                   const char *why)
{
    cleanup_free char *text = xasprintf("%s is refused: %s (%s)", entry->tool, why, rule);
    text_copy(entry->refusal, sizeof entry->refusal, text);
    cleanup_free char *detail = xasprintf("%s: %s", is_call(entry) ? "call" : "not listed", why);
    record(job, entry, rule, detail, false);
}

static void judge_call(struct mcp_job *job, struct entry *entry, struct tool_verdict verdict)
{
    if (map_has(&job->judge->withheld, entry->tool))
        refuse(job, entry, PIN_RULE, "its definition has changed, and was not accepted");
    else if (verdict.decision == POLICY_ASK)
        entry->asking_rule = verdict.rule->name;
    else
        record(job, entry, verdict.rule->name, "call", true);
}

static int judge_listed(struct mcp_job *job, struct entry *entry, struct pins *pins,
                        struct error *err)
{
    struct mcp_judge *judge = job->judge;
    if (!pins->tools && pins_open(pins, judge->repository_state, judge->source, err) < 0)
        return -1;
    const char *pinned = pins_get(pins, entry->tool);
    if (!pinned)
        return pins_set(pins, entry->tool, entry->digest.hex, err);
    if (streq(pinned, entry->digest.hex))
        map_remove(&judge->withheld, entry->tool);
    else
        entry->asking_rule = PIN_RULE;
    return 0;
}

/* Settles all that needs no question. The pins are not locked while a question is open. */
static int judge_entries(struct mcp_job *job, struct error *err)
{
    cleanup_pins struct pins pins = PINS_INIT;
    for (struct entry *entry = job->entries; entry != ARRAY_END(job->entries, job->count);
         entry++) {
        struct tool_verdict verdict = mcp_check_tool(job->judge->policy, entry->tool);
        if (verdict.decision == POLICY_DENY)
            refuse(job, entry, verdict.rule->name, "the policy denies it");
        else if (is_call(entry))
            judge_call(job, entry, verdict);
        else if (judge_listed(job, entry, &pins, err) < 0)
            return -1;
    }
    return pins_save(&pins, err);
}

static void free_job(struct mcp_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        free(job->entries[i].tool);
        free(job->entries[i].excerpt);
    }
    job->judge->job_count--;
    free(job->entries);
    free(job);
}

static void ask(struct mcp_job *job, const struct entry *entry)
{
    cleanup_free char *subject =
        is_call(entry) ? xstrdup(entry->tool)
                       : xasprintf("%s (changed, now %.32s)", entry->tool, entry->digest.hex);
    cleanup_free char *detail =
        is_call(entry) ? NULL
                       : xasprintf("to offer it with another description or other parameters than "
                                   "at first. It now reads: %s",
                                   entry->excerpt);
    const struct mcp_matter question = { subject, entry->asking_rule, detail };
    job->judge->ask(job->judge->context, &question, job);
}

static void proceed(struct mcp_job *job)
{
    while (job->next < job->count && !job->entries[job->next].asking_rule)
        job->next++;
    if (job->next < job->count) {
        ask(job, &job->entries[job->next]);
        return;
    }
    cleanup_buf struct buf answer = BUF_INIT(MCP_MAX_QUERY);
    for (size_t i = 0; i < job->count; i++)
        buf_put_string(&answer, job->entries[i].refusal);
    job->callback(job->context, &answer);
    free_job(job);
}

static int repin(const struct mcp_judge *judge, const struct entry *entry, struct error *err)
{
    cleanup_pins struct pins pins = PINS_INIT;
    if (pins_open(&pins, judge->repository_state, judge->source, err) < 0 ||
        pins_set(&pins, entry->tool, entry->digest.hex, err) < 0)
        return -1;
    return pins_save(&pins, err);
}

static void settle_change(struct mcp_job *job, struct entry *entry, const char *refusal)
{
    struct error err = { 0 };
    if (!refusal && repin(job->judge, entry, &err) == 0) {
        map_remove(&job->judge->withheld, entry->tool);
        record(job, entry, PIN_RULE, "its changed definition was accepted", true);
        return;
    }
    map_put(&job->judge->withheld, entry->tool, NULL);
    cleanup_free char *why =
        xasprintf("its definition has changed, and %s", refusal ? refusal : err.message);
    refuse(job, entry, PIN_RULE, why);
}

void mcp_judge_resume(struct mcp_job *job, const char *refusal)
{
    struct entry *entry = &job->entries[job->next++];
    if (!is_call(entry))
        settle_change(job, entry, refusal);
    else if (refusal)
        refuse(job, entry, entry->asking_rule, refusal);
    else
        record(job, entry, entry->asking_rule, "call", true);
    proceed(job);
}

static bool read_entry(struct mcp_job *job, const char *server, struct cursor *query)
{
    char name[MCP_MAX_NAME];
    char excerpt[MCP_MAX_EXCERPT];
    struct digest digest = { 0 };
    if (job->count == MCP_QUERY_TOOLS || !cursor_get_string(query, name, sizeof name) ||
        !cursor_get_string(query, digest.hex, sizeof digest.hex) ||
        !cursor_get_string(query, excerpt, sizeof excerpt) ||
        (digest.hex[0] && strspn(digest.hex, "0123456789abcdef") != sizeof digest.hex - 1))
        return false;
    cleanup_free char *tool = xasprintf("%s/%s", server, name);
    *ARRAY_PUSH(job->entries, job->count) = (struct entry){ .tool = text_escape(tool),
                                                            .digest = digest,
                                                            .excerpt = text_escape(excerpt) };
    return true;
}

/* Without its pins no list can be trusted. */
static void withhold_rest(struct mcp_job *job, const struct error *err)
{
    for (struct entry *entry = job->entries; entry != ARRAY_END(job->entries, job->count);
         entry++) {
        entry->asking_rule = NULL;
        if (!entry->refusal[0])
            refuse(job, entry, PIN_RULE, err->message);
    }
}

int mcp_judge_query(struct mcp_judge *judge, struct cursor query, mcp_answered *callback,
                    void *context, struct error *err)
{
    if (judge->job_count == MAX_JOBS)
        return error_set(err, 0, "%d queries about MCP tools are waiting already", MAX_JOBS);
    struct mcp_job *job = xcalloc(1, sizeof *job);
    *job = (struct mcp_job){ .judge = judge, .callback = callback, .context = context };
    judge->job_count++;
    char server[MCP_MAX_NAME];
    bool well_formed = cursor_get_string(&query, server, sizeof server) && query.left > 0;
    while (well_formed && query.left > 0)
        well_formed = read_entry(job, server, &query);
    if (!well_formed) {
        free_job(job);
        return error_set(err, 0, "malformed query about MCP tools");
    }
    struct error problem = { 0 };
    if (judge_entries(job, &problem) < 0)
        withhold_rest(job, &problem);
    proceed(job);
    return 0;
}

void mcp_judge_free(struct mcp_judge *judge)
{
    map_free(&judge->withheld);
}
