/* What other parts of a run may know of the workspace. */
#pragma once

#include "run/run.h"
#include "workspace/hidden.h"

/* The files that the cell cannot read. Valid from this part's `prepare` until its `finish`. */
const struct hidden_list *run_hidden_files(const struct run *run);
