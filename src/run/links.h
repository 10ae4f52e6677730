/* Opens a link from the cell in the user's browser, if the user agrees. */
#pragma once

#include "run/run.h"

extern const struct run_part links_part;
