/* The presets that are not an agent's: presets/{network,habits}/, fitted to the user's tools. */
#pragma once

#include "base/places.h"
#include "base/strv.h"

#include <jansson.h>

void preset_list(struct strv *names);

struct preset_request {
    const struct places *places;
    bool defaults_only; /* nothing that the user has set up may choose a host */
    struct strv *warnings;
    bool remember; /* what is learned may be kept in the state folder */
};

/* Returns a new reference in the policy format. */
must_check json_t *preset_find(const char *name, const struct preset_request *request,
                               struct error *err);
