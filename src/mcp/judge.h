/* Answers the filter's queries (mcp/filter.h) from the tool rules, the pins and the user. */
#pragma once

#include "base/map.h"
#include "mcp/filter.h"
#include "mcp/pins.h"
#include "mcp/rules.h"

/* A question or a decision. `subject` is "SERVER/TOOL"; a question about a changed definition
 * adds the digest, so that no answer about anything else covers it. */
struct mcp_matter {
    const char *subject, *rule, *detail;
};

struct mcp_job;

struct mcp_judge {
    const struct policy *policy;
    const char *repository_state;
    enum pins_source source;
    /* Must lead to one call of mcp_judge_resume, perhaps before it returns. */
    void (*ask)(void *context, const struct mcp_matter *question, struct mcp_job *job);
    void (*record)(void *context, const struct mcp_matter *decision, bool allowed);
    void *context;

    /* Zero at first. */
    struct map withheld; /* tools whose changed definition was not accepted */
    size_t job_count;
};

typedef void mcp_answered(void *context, const struct buf *answer);

/* Calls back exactly once, perhaps before returning; or fails, and never does. Copies the query. */
must_check int mcp_judge_query(struct mcp_judge *judge, struct cursor query, mcp_answered *callback,
                               void *context, struct error *err);
/* `refusal` is NULL for a yes. */
void mcp_judge_resume(struct mcp_job *job, const char *refusal);
/* Only once no question is open. */
void mcp_judge_free(struct mcp_judge *judge);
