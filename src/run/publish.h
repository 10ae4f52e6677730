/* Publishes ports of the cell that nobody named in advance. */
#pragma once

#include "run/run.h"

extern const struct run_part publish_part;

/* Puts the cell's port on the same port of the host's loopback, unless it is there already. */
must_check int run_publish_port(struct run *run, uint16_t port, struct error *err);
