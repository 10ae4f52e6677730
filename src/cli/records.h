/* What the commands that work on records have in common. */
#pragma once

#include "changes/outcome.h"
#include "cli/command.h"

/* --workspace and --json, for a command's shared_flags. */
extern const struct flag record_flags[];
/* --dry-run and --force. */
extern const struct flag request_flags[];

must_check int records_places(const struct args *args, struct places *places, struct error *err);
/* The RUN that was typed, or NULL. */
const char *records_word(const struct args *args);
/* Both are zeroed first. Free request->selection and the outcome. */
void records_request(const struct args *args, const struct places *places, struct request *request,
                     struct outcome *outcome);
/* As outcome_finish, but then fails if a path that was named matched nothing. */
must_check int records_finish(struct outcome *outcome, const struct request *request,
                              const char *verb, const char *run_id, struct error *err);

void records_print_json(const json_t *value);

/* In the user's time zone, to the minute or the second. */
struct local_time {
    char text[32];
};
struct local_time records_local_time(int64_t time_us, bool with_seconds);
