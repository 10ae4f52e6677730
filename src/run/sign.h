/* Signs the cell's commits and tags on the host, where the key and its agent stay. */
#pragma once

#include "run/run.h"

extern const struct run_part sign_part;
