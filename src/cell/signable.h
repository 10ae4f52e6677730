/* Tells what a cell asks the host to sign. */
#pragma once

#include "base/buf.h"

/* "commit" or "tag" for a well-formed object of that kind; NULL for anything else, such as a push
 * certificate or a message for another protocol. */
const char *signable_kind(struct cursor payload);
