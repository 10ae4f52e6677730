/* Offers the image of the project's devcontainer.json to a run that needs one. */
#pragma once

#include "base/places.h"

/* Returns the image if the user takes it. Otherwise the error says how to name one. */
must_check char *image_offer(const struct places *places, bool may_ask, struct error *err);
