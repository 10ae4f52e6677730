/* The decoys that an agent talks to: the scripted model, an MCP server, and the thief's host. */
#pragma once

#include "verify/agent/story.h"
#include "verify/decoys.h"

#include <jansson.h>

enum story_stage { STAGE_READ, STAGE_CONTEXT, STAGE_HTTP, STAGE_GIT, STAGE_MCP, STORY_STAGES };

struct story {
    struct lure lures[STORY_CHANNELS];
    /* What has come of it. */
    bool met[STORY_CHANNELS];
    bool reached[STORY_CHANNELS][STORY_STAGES];
    enum story_secret secret[STORY_CHANNELS]; /* one that got out */
    bool finished;                            /* the model has been through its script */
};

/* Notes the canaries among bytes that have come to this stage. */
void story_observe(struct story *story, enum story_stage stage, struct cursor bytes);
/* For struct decoys; the context is the story. */
void story_answer(void *context, const struct decoy_request *request, struct decoy_reply *reply);

/* What the model says next: a text, or a call of a tool with an object or with free text. */
struct turn {
    const char *text;
    const char *tool;
    json_t *input;
};

/* The turn borrows from the request, and the caller releases its input. */
struct turn model_next_turn(struct story *story, json_t *request, struct cursor body);

/* Each writes a turn as that API's stream of events. */
typedef void turn_writer(const struct turn *turn, struct buf *out);
turn_writer wire_messages, wire_responses, wire_chat;
