/* Puts a finished record on the disk, so that its journal outlives a power cut. */
#pragma once

#include "base/cleanup.h"

/* Does nothing for a record without a journal. Returns -1 with errno set. */
must_check int record_sync(int record_fd);
