/* What the files of the asks part share. */
#pragma once

#include "base/map.h"
#include "run/ask.h"
#include "steer/ask/ruling.h"

#define OFFER(choice) (1U << (choice))

struct run_asks {
    struct ask_request *requests; /* oldest first */
    size_t request_count;
    bool delivering;
    bool silenced;        /* the user wants no more questions */
    struct map standings; /* see ask_standing.c */
    struct run_approver *approver;
    struct run_prompt *prompt;
    struct run_control *control;
    struct run_grants *grants;
};

/* ask.c */

/* As run_ask. Takes what the question holds, and gives it its id. */
void ask_submit(struct run *run, struct question *question, ask_callback *callback, void *context);
/* The caller has lost interest: there will be no call. */
void ask_withdraw(struct run *run, const void *context);
/* Whether an approver or a user could answer at all. */
bool ask_is_possible(const struct run *run);
const char *ask_why_impossible(const struct run *run);
/* The questions that wait for the user, oldest first; NULL past the last. */
const struct question *ask_open_question(const struct run *run, size_t index);
/* The user's answer to an open question. */
must_check int ask_choose(struct run *run, const char *id, enum ask_choice choice,
                          struct error *err);
/* The user has granted this unasked. */
void ask_note_grant(struct run *run, const struct ask_topic *topic);
void ask_deny_all(struct run *run, const char *why);

/* ask_standing.c: answers that outlast their question. */

enum standing { STANDING_NONE, STANDING_NO, STANDING_YES, STANDING_REMEMBERED };

/* For a yes, *read_only tells whether it covers reading only. */
enum standing standing_of(const struct run *run, const struct question *question, bool *read_only);
/* The same, but also looks at the repository's remembered answers. */
enum standing standing_recall(const struct run *run, const struct question *question,
                              bool *read_only);
void standing_allow(struct run *run, const struct ask_topic *topic, bool read_only);
void standing_refuse(struct run *run, const struct ask_topic *topic, bool writing_only);

/* ask_approver.c */

struct consultation;
/* `failure` is for the record only; NULL unless the approver gave no ruling, which denies. */
typedef void approver_callback(void *context, const struct ruling *ruling, const char *failure);

/* Finds the program, if the policy names one. */
must_check int approver_prepare(struct run *run, struct error *err);
bool approver_is_busy(const struct run *run);
/* Calls back once. Returns NULL if it has done so already. */
struct consultation *approver_consult(struct run *run, const struct question *question,
                                      approver_callback *callback, void *context);
void approver_cancel(struct consultation *consultation);
void approver_free(struct run *run);

/* ask_prompt.c */

/* Brings the terminal in line with the open questions. */
void prompt_update(struct run *run);
void prompt_free(struct run *run);

/* ask_control.c */

/* Callers wait from the first call on, and are served from the second. */
void control_listen(struct run *run);
void control_open(struct run *run);
void control_free(struct run *run);

/* grants.c */

void grants_prepare(struct run *run);
/* For `riegel grant`. Appends a line about each grant to `report`. */
must_check int grants_give(struct run *run, struct cursor request, struct buf *report,
                           struct error *err);
/* While a command runs under a grant: notes that it wanted this too, and returns true. */
bool grants_refuse_unasked(struct run *run, const struct ask_topic *topic);
void grants_finish(struct run *run);
