/* Works out why this machine refuses to make a cell. */
#pragma once

#include "base/error.h"

/* Gives an error from the cell's set-up the fix that applies here, unless it has a hint already.
 * Returns -1. */
int diagnose_refusal(struct error *err);
