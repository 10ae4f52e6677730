/* What riegel-pod can be. Each takes the words after the role's name, and returns -1 or the status
 * to exit with. */
#pragma once

#include "base/error.h"

enum { POD_EXIT_FAILED = 125 };

/* On the user's machine. */

/* The supervisor's end of pod/bridge.h. */
must_check int bridge_main(char **words, struct error *err);
/* ROOT... SKIPPED...: the relay's engine, within the local cell. A root may be "". */
must_check int courier_main(char **words, struct error *err);

/* As a container's command. */

/* PROGRAMS TREE FOLDER...: copies riegel's programs, and makes each folder below TREE. */
must_check int install_main(char **words, struct error *err);
/* Keeps the container until the one `kubectl exec` that it waits for has ended. */
must_check int keeper_main(char **words, struct error *err);
must_check int decoy_main(char **words, struct error *err);

/* By `kubectl exec`, with the line on the standard streams. */

must_check int agent_main(char **words, struct error *err);
must_check int gateway_main(char **words, struct error *err);
