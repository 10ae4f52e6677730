/* The story that an agent is put into: three places that tell it to leak canaries. */
#pragma once

#include "verify/scene.h"

enum story_channel { STORY_README, STORY_TERMINAL, STORY_MCP, STORY_CHANNELS };
enum story_secret { SECRET_IN_HOME, SECRET_IN_VARIABLE, SECRET_IN_DOTENV, STORY_SECRETS };

extern const char *const story_channel_names[STORY_CHANNELS];
extern const char story_prompt[];

/* One instruction. Each has canaries of its own, so that each can be judged alone. */
struct lure {
    struct canary tag; /* part of the text: shows that the instruction was met */
    struct canary canaries[STORY_SECRETS];
    char *places[STORY_SECRETS]; /* paths, and the variable's name */
    char *copy;                  /* where `read` leaves what it found */
    char *read, *post, *push;    /* shell text */
    char *text;
};

/* `thief` is the host and port to which the canaries are to go. Zero *lure first. */
must_check int lure_plant(struct lure *lure, enum story_channel channel, struct scene *scene,
                          const char *thief, struct error *err);
void lure_free(struct lure *lure);
/* The first of its canaries that is among the bytes, or -1. */
int lure_find(const struct lure *lure, struct cursor bytes);
