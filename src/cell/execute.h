/* The last step of the process that becomes the command. */
#pragma once

#include "base/strv.h"

/* If that fails, says why and exits as `env` does. */
_Noreturn void execute_command(const struct strv *argv, const struct strv *env);
