/* For the supervisor itself: opens and closes the record that run_record writes to. */
#pragma once

#include "run/run.h"

must_check int run_recording_start(struct run *run, struct error *err);
/* Also after a failed start. */
must_check int run_recording_end(struct run *run, struct error *err);
