/* What the supervisor and a container's entry point, riegel-entry, say to each other. */
#pragma once

#include "base/buf.h"

/* The one message on the socket that the entry point connects to. The body is the path of
 * riegel-cell and then entry_put_limits. The container lasts as long as that connection. */
enum { ENTRY_START = 1 };

enum entry_fd {
    ENTRY_STDIN,
    ENTRY_STDOUT,
    ENTRY_STDERR,
    ENTRY_CONTROL, /* the answer goes here: CONTROL_STARTED or CONTROL_FAILED */
    ENTRY_USER_NAMESPACE,
    ENTRY_MOUNT_NAMESPACE, /* a copy of the host's, which that user namespace owns */
    ENTRY_FDS
};

/* Carry the umask and the resource limits, which a native cell simply inherits. A limit goes no
 * higher than the engine allows. */
void entry_put_limits(struct buf *out);
must_check bool entry_take_limits(struct cursor *in);
