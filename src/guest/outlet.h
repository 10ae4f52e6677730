/* The host's side of a guest's network: its queries and connections, and published ports. */
#pragma once

#include "guest/dialler.h"

struct outlet;

/* Takes resolver_fd, a UDP socket connected to the stub. `dial` is as in struct dial_target.
 * Returns NULL with errno set. */
struct outlet *outlet_new(struct event_base *events, struct mux *mux, int resolver_fd,
                          int (*dial)(uint32_t address, uint16_t port));
void outlet_free(struct outlet *outlet);

/* For STREAM_CONNECT and WIRE_QUERY from the guest. */
must_check int outlet_connect(struct outlet *outlet, uint32_t id, struct cursor details,
                              struct error *err);
bool outlet_is_dialling(const struct outlet *outlet);
void outlet_query(struct outlet *outlet, struct cursor query);

/* Listens on the published ports of a WIRE_PORTS body, and sends the body on. */
void outlet_set_ports(struct outlet *outlet, struct cursor ports);
