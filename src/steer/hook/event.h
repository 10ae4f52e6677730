/* What an agent tells its hook, and what it wants to hear back. No I/O. */
#pragma once

#include "base/error.h"
#include "base/jsonc.h"
#include "base/strv.h"

enum hook_dialect { HOOK_CLAUDE, HOOK_CODEX, HOOK_COPILOT, HOOK_DIALECTS };

enum { HOOK_MAX_INPUT = 16 << 20 };

/* All texts are borrowed from the event, and any may be NULL. */
struct hook_event {
    enum hook_dialect dialect;
    json_t *root, *input;
    const char *name; /* NULL in Copilot's own form */
    bool is_before;   /* the tool has not run yet */
    bool is_after;
    const char *cwd, *tool;
    const char *command; /* shell text */
    const char *path;    /* the file that the tool is about */
    json_t *output;      /* where the tool's errors are, if it may have had any */
};

#define cleanup_hook_event cleanup(hook_event_free)

/* Returns HOOK_DIALECTS for a name that is no agent's. */
enum hook_dialect hook_find_dialect(const char *agent);

/* Zero *event first. */
must_check int hook_event_parse(struct hook_event *event, enum hook_dialect dialect,
                                struct cursor text, struct error *err);
void hook_event_free(struct hook_event *event);

/* Adds each "SERVER/TOOL" that the tool's name can stand for; none if it is the agent's own. */
void hook_event_tool_names(const struct hook_event *event, struct strv *names);

/* The JSON that denies the call (before it), or gives the model the text (after it). */
returns_memory char *hook_event_answer(const struct hook_event *event, const struct strv *lines);
