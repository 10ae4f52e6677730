/* Reads credentials from files and commands on the host. */
#pragma once

#include "base/buf.h"
#include "base/places.h"
#include "base/strv.h"

enum { SOURCE_MAX_VALUE = 8192, SOURCE_MAX_OUTPUT = 1 << 20, SOURCE_TIMEOUT_S = 60 };

/* The text without the space around it. Fails unless that is one line which fits a header; with
 * err->code ENOENT if it is empty. Errors never quote the text. */
must_check char *source_value(struct cursor text, struct error *err);

/* Appends a file of the user's own. Refuses one that a cell could write or redirect, unless the
 * caller knows that it `is_hidden` from cells. err->code is ENOENT if it is missing. */
must_check int source_read_file(const struct places *places, const char *path, bool is_hidden,
                                struct buf *out, struct error *err);

/* Commands run in "/", without a terminal, and with the user's environment but for the folders on
 * PATH that a cell can write and the variables that name the workspace. Both fail with err->code
 * ENOENT if the program is missing or fails, and with another code if a cell could have written it.
 */
must_check int source_run(const struct places *places, const struct strv *command, struct buf *out,
                          struct error *err);
/* Makes the same checks, and runs nothing. */
must_check int source_check(const struct places *places, const struct strv *command,
                            struct error *err);

struct event_base;
struct source_job;

/* `err` is NULL on success. The job is gone by then. */
typedef void source_done(void *context, struct cursor output, const struct error *err);

/* Returns NULL with err set, or calls back later. */
must_check struct source_job *source_start(struct event_base *events, const struct places *places,
                                           const struct strv *command, source_done *done,
                                           void *context, struct error *err);
/* Kills the command, and does not call back. NULL is a no-op. */
void source_cancel(struct source_job *job);
