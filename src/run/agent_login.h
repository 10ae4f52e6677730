/* Serves an agent's login to the gateway, and renews it on the host when it has expired. */
#pragma once

#include "run/run.h"

struct agent_login;
struct run_login;

/* Registers the login as a credential. Borrows it until run_login_free. */
returns_memory struct run_login *run_login_start(struct run *run, const struct agent_login *login);
void run_login_free(struct run_login *login);
