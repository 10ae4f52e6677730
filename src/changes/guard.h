/* Keeps undo and apply from becoming a route by which a cell's content reaches a protected name. */
#pragma once

#include "changes/subject.h"
#include "workspace/names.h"

/* Set `subject`, and zero the rest. Nothing is surveyed before the first question. */
struct guard {
    struct subject *subject;
    bool by_name_alone; /* skip the survey, for names that are not among the changes */
    struct policy *policy;
    struct names *names;
    struct map planned; /* absolute path -> non-NULL if it will exist */
    bool sees_plan;
};

#define cleanup_guard cleanup(guard_free)
void guard_free(struct guard *guard);

/* Walks the whole workspace now, as a live launch does, so that no later question has to. */
void guard_survey_ahead(struct subject *subject);

/* Notes that a name is about to be written or removed. Answers are about the state after that. */
void guard_plan(struct guard *guard, const struct change *change, bool will_exist);

must_check int guard_classify(struct guard *guard, const struct change *change, uint32_t mode,
                              struct name_verdict *verdict, struct error *err);

/* Whether writing this name would turn its folder into a git folder: 1, 0 or -1. */
must_check int guard_makes_git_folder(struct guard *guard, const struct change *change,
                                      struct error *err);
/* For such a name: whether the folder holds something that git would then obey, and that neither
 * the plan replaces nor has been there since `since_ns`. */
bool guard_folder_is_tainted(struct guard *guard, const struct change *change, int64_t since_ns);
