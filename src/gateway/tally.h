/* Hands events to the supervisor's record, at a cost that does not grow with the traffic. */
#pragma once

#include "gateway/endpoint.h"
#include "record/event.h"

/* Past this many different events in a second, the rest of that second is counted by host. */
enum { TALLY_MAX_PER_SECOND = 1000 };

/* Sends the first of each event at once, and its repeats within a second as one count. */
void tally_event(const char *host, const struct record_event *event);
/* The same for an event about a connection. The last three may be NULL. */
void tally_connection(const struct endpoint *to, enum record_decision decision, const char *rule,
                      const char *detail, const char *hint);

struct meter {
    uint64_t sent, received;
};

/* The byte counts of a host, which stay at that address. They are recorded when the run ends. */
struct meter *tally_meter(const char *host, uint16_t port);

void tally_finish(void);
