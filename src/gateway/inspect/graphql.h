/* Finds out what a GraphQL request would change. No I/O. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

enum { GRAPHQL_MAX_BYTES = 4 << 20, GRAPHQL_MAX_DEPTH = 128, GRAPHQL_MAX_MUTATIONS = 256 };

/* Each adds to `mutations` the top-level fields of every mutation, whatever their aliases, and
 * through fragments. Which operation the request selects makes no difference. Each fails on what a
 * server might read in another way, on subscriptions, and on stored queries. */

must_check int graphql_read_document(struct cursor text, struct strv *mutations, struct error *err);
/* One request or a batch of them. */
must_check int graphql_read_json(struct cursor body, struct strv *mutations, struct error *err);
