/* Knows the model APIs: which hosts and paths they have, and the ways in which a request can make
 * the provider reach the internet for it. No I/O. */
#pragma once

#include "base/buf.h"

/* Bit N stands for model_feature_key(N). */
enum model_feature { MODEL_WEB_SEARCH = 1, MODEL_WEB_FETCH = 2, MODEL_REMOTE_MCP = 4 };
enum { MODEL_FEATURES = 3 };

/* Such as "model.web_search", for the lowest feature in the set. */
const char *model_feature_key(unsigned features);

bool model_is_known_host(const char *host);

/* Both take a path in lower case and without escapes. */
bool model_path_is_inference(const char *path);
/* The features that a request to this path uses, or may use out of the gateway's sight. */
unsigned model_path_features(const char *method, const char *path);

struct model_findings {
    unsigned removed;  /* features that were cut out */
    unsigned refused;  /* features that cannot be, since the request would lose its sense */
    unsigned requests; /* how many answers a batch or a WebSocket message asks for */
};

/* Looks for the `denied` features in a request or a WebSocket message. If any were removed, appends
 * what is left to `out`. Fails if the text is not JSON. */
must_check bool model_filter(struct cursor text, unsigned denied, struct buf *out,
                             struct model_findings *findings);
