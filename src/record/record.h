/* Writes a run's record: the folder runs/ID in riegel's state. record/catalog.h reads records. */
#pragma once

#include "base/error.h"
#include "base/places.h"
#include "base/strv.h"
#include "record/event.h"

#include <jansson.h>

enum {
    RECORD_FORMAT = 1,
    RECORD_ID_LENGTH = 10,
    RECORD_NAME_MAX = 100,
    /* Past this size of events.jsonl, allowed events are only counted; past twice it, all are. */
    RECORD_LOG_MAX_BYTES = 256 << 20,
};

/* All is borrowed, and all but `places` may be NULL. */
struct record_start {
    const struct places *places;
    const char *action; /* "undo" or "apply"; NULL for a run */
    const char *of;     /* the id of the run that is undone or applied */
    const char *name;
    const struct strv *argv;
    const char *agent;
    const char *mode;
    const char *tier;
    const char *policy_json; /* the merged policy, as text */
};

struct record_denial {
    enum record_kind kind;
    char *target;
    uint64_t count;
};

/* What the closing summary needs to know of the events so far. */
struct record_totals {
    uint64_t denials;
    struct record_denial first_denials[5]; /* distinct targets */
    size_t first_denial_count;
    char *limit; /* what the latest RECORD_LIMIT said, or NULL */
};

void record_totals_add(struct record_totals *totals, const struct record_event *event);
void record_totals_free(struct record_totals *totals);
must_check json_t *record_denied_json(const struct record_totals *totals);

struct record;

/* Makes the record and writes its first event. It counts as alive until it is closed, or until
 * this process and its forks have ended or called exec. Refuses a name that is not usable. */
must_check struct record *record_create(const struct record_start *start, struct error *err);

/* The first of each event is written at once. Its repeats are counted, and written as one line
 * with the next event a second or more later, by record_flush, or on closing. */
must_check int record_append(struct record *record, const struct record_event *event,
                             struct error *err);
must_check int record_flush(struct record *record, struct error *err);

/* Writes the last event and frees the record, also on failure. The status is as a shell would
 * report it. NULL is a no-op. */
must_check int record_close(struct record *record, int exit_status, struct error *err);

/* All are borrowed. The descriptor is the record's folder, opened with O_PATH. */
const char *record_id(const struct record *record);
const char *record_path(const struct record *record);
int record_fd(const struct record *record);
const struct record_totals *record_totals(const struct record *record);
