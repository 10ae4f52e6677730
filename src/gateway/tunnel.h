/* Passes bytes between two connections, unread. */
#pragma once

#include "gateway/dial.h"

struct policy_rule;

/* Takes a link from the cell, and joins it to a new connection that `rule` allows. */
void tunnel_outward(struct link *link, const struct dial_plan *plan,
                    const struct policy_rule *rule);
/* Takes both sockets: one accepted on a published port, and one into the cell. */
void tunnel_inward(int host_fd, int cell_fd, uint64_t grant);

/* Closes what a grant allowed. */
void tunnel_revoke(uint64_t grant);
