/* Copies each line of a record's log to syslog, where the user cannot rewrite it. */
#pragma once

#include "record/record.h"

struct record_sink;

/* Fails if syslog cannot be reached. The sink may outlive the record. */
must_check struct record_sink *record_sink_open(const struct record *record,
                                                const char *policy_hash, struct error *err);
/* Sends the lines that were written since the last call. For both, NULL is a no-op. */
must_check int record_sink_pump(struct record_sink *sink, struct error *err);
void record_sink_close(struct record_sink *sink);
