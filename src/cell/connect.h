/* Performs every connect() of the cell, on a duplicate of the caller's socket.
 *
 * None may simply continue: after any check, another thread could put a unix socket under the
 * descriptor's number and a host socket's path in the address. */
#pragma once

#include "cell/loopback.h"
#include "cell/root.h"
#include "trap/service.h"

#include <sys/socket.h>

/* Hands the loopback's sockets to the gateway, and takes over the root's openings. */
must_check int connect_start(const struct service_start *start, const struct root *root,
                             struct loopback *loopback, struct error *err);

/* The rest is shared by connect.c, connect_inet.c and connect_unix.c. */

/* One call that is being served. */
struct attempt {
    struct trap trap;
    int fd;      /* our duplicate */
    int path_fd; /* the unix socket that the address now stands for, or -1 */
    bool blocking;
    struct sockaddr_storage address;
    socklen_t length;
};

void attempt_free(void *attempt);
/* One connect() that never blocks. Returns 0 or an errno value. */
int attempt_try(const struct attempt *attempt);
/* Answers with a result of attempt_try, or waits as the caller's socket would. Takes `attempt`. */
void attempt_finish(struct attempt *attempt, int result);

/* Each takes `attempt`. */
void connect_inet(struct attempt *attempt);
void connect_unix(struct attempt *attempt);

must_check int connect_inet_start(const struct service_start *start, struct loopback *loopback,
                                  struct error *err);
void connect_unix_start(const struct service_start *start, const struct root *root);
