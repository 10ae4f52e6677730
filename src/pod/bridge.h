/* Carries the channels between the supervisor and the gateway over a line. It runs at both ends. */
#pragma once

#include "base/channel.h"
#include "pod/line.h"

#include <pthread.h>

enum bridge_lane {
    LANE_SUPERVISOR,
    LANE_INSPECTION,
    LANE_LEASH, /* carries nothing. When it closes, the agent's Pod loses the gateway */
    BRIDGE_LANES
};

/* What the local end starts with: the line, and then the lanes. */
enum { BRIDGE_FD_LINE = 3, BRIDGE_FD_LANES };

struct bridge {
    struct line *line;
    int fds[BRIDGE_LANES];
    bool takes_files; /* only the gateway is sent any */
    /* Or NULL. Is shown what enters LANE_SUPERVISOR, and returns whether it has dealt with it. */
    bool (*intercept)(const struct bridge *bridge, struct message *message);
    pthread_mutex_t sending;
};

/* Returns when the line has ended or broken. The bridge must last as long as the process. */
int bridge_run(struct bridge *bridge, struct error *err);
