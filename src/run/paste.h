/* Hands an agent the one image or file that the user pastes or drops into the terminal. */
#pragma once

#include "run/run.h"

extern const struct run_part paste_part;
