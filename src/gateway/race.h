/* Connects to the first of several addresses that answers (RFC 8305). */
#pragma once

#include "gateway/lookup.h"

struct race;

/* Takes fd and tells to which address it leads, or gets -1 and the last attempt's errno. */
typedef void race_done(void *context, int fd, const struct address *address, int error);

/* Calls back once, after it has returned. Free it then, or earlier to cancel it. */
struct race *race_start(const struct addresses *addresses, uint16_t port, race_done *done,
                        void *context);
void race_free(struct race *race);
