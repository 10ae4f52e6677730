/* What a run did to HEAD. */
#pragma once

#include "changes/subject.h"
#include "workspace/journal_refs.h"

/* What HEAD held at the start or the end of the run: "ref: refs/...", an id, or "". */
void commits_head(struct subject *subject, bool at_end, char value[REFS_VALUE_MAX]);
