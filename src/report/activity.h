/* Sums a log of any length up in bounded memory. */
#pragma once

#include "base/map.h"
#include "record/catalog.h"

enum { ACTIVITY_MAX_HOSTS = 200, ACTIVITY_MAX_ROWS = 250 };

struct host_activity {
    uint64_t allowed, denied, sent, received;
};

struct activity {
    uint64_t lines;
    json_t *timeline; /* the first ACTIVITY_MAX_ROWS allowed events, and as many of the others */
    struct map hosts; /* name -> struct host_activity; further hosts count as one */
};

#define cleanup_activity cleanup(activity_free)
void activity_free(struct activity *activity);

/* Zero *activity first. */
must_check int activity_read(struct activity *activity, const struct record_info *info,
                             struct error *err);
