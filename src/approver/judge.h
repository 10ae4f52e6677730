/* What is said to a model about a question, and how its reply is read. Nothing here does I/O. */
#pragma once

#include "steer/ask/ruling.h"

struct judge_api {
    const char *name;
    const char *default_url, *path, *key_variable;
    const char *key_header, *key_scheme;
    const char *more_headers; /* whole lines */
    json_t *(*write)(const char *model, const char *system, const char *user);
    /* The text of a reply that was not cut short, borrowed; or NULL. */
    const char *(*read)(const json_t *reply);
};

/* "anthropic" or "openai"; NULL for any other name. */
const struct judge_api *judge_find_api(const char *name);

/* `input` is what riegel gives an approver. `mark` is a word that the cell cannot guess. Returns a
 * new reference. */
must_check json_t *judge_write_request(const struct judge_api *api, const char *model,
                                       const json_t *input, const char *mark, struct error *err);
must_check int judge_read_reply(const struct judge_api *api, struct cursor body,
                                struct ruling *ruling, struct error *err);
