/* What the files of the steering part share. */
#pragma once

#include "run/steer.h"
#include "steer/rules.h"

struct run_steer {
    struct command_rules rules;
    int gate_fd;              /* for answers; -1 without a gate */
    int tally_fd;             /* likewise */
    struct event *guest_gate; /* watches gate_fd, if the gate is in a guest */
    struct mcp_judge judges[PINS_SOURCES];
};

/* For DOOR_STEER; steer/door.h has the requests. */
void run_steer_door(struct run *run, int fd, struct cursor body);
