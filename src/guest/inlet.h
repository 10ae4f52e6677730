/* A guest's side of its network.
 *
 * Not every guest's kernel can trap connect(). So the guest listens where its programs will call:
 * on each address that the stub resolver has answered with, at the ports that the run has. */
#pragma once

#include "guest/mux.h"

struct inlet;

/* Sets up loopback if it may, and serves the resolver's address. It lasts as long as the process.
 */
must_check struct inlet *inlet_new(struct event_base *events, struct mux *mux, struct error *err);

/* For WIRE_ANSWER, WIRE_PORTS and STREAM_PUBLISHED from the relay. */
void inlet_answer(struct inlet *inlet, struct cursor answer);
void inlet_set_ports(struct inlet *inlet, struct cursor ports);
must_check int inlet_visit(struct inlet *inlet, uint32_t id, struct cursor details,
                           struct error *err);
