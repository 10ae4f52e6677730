/* Confines the gateway. */
#pragma once

#include "base/error.h"

/* From here on the process opens no file, starts no program, makes only TCP sockets, has no
 * capability and cannot be traced or dumped. Tries some of that before it returns 0. */
must_check int sandbox_enter(struct error *err);
