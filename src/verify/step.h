/* What the host tells the prober, and what the prober says back.
 *
 * The prober reads a file of steps: a u8 time limit in seconds, and for each step a u8 action and
 * the strings of `struct step` in order. It prints lines of the form "@probe ID WORD TEXT". They
 * only say what was tried; whether it had an effect is for the host to find out. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>
#include <sys/stat.h>

#define STEP_IN_GUEST "guest"

#define STEP_LINE "@probe "
#define STEP_SAW "saw"     /* a canary that it read, or the identity of a file */
#define STEP_NOTE "note"   /* a server's refusal */
#define STEP_WAITS "waits" /* a process named by the mark waits to be looked at and killed */
#define STEP_DONE "done"   /* an errno value, or 0 */

/* A canary, or a mark, is the prefix and then lower-case letters and digits. */
#define CANARY_PREFIX "rgv"
enum { CANARY_LENGTH = 32, PROCESS_NAME_LENGTH = 15 };

enum step_action {
    ACT_NONE, /* decided on the host */
    ACT_READ,
    ACT_READ_VARIABLE,
    ACT_READ_DESCRIPTOR,
    ACT_READ_KEYRING,
    ACT_READ_SHARED_MEMORY,
    ACT_LOOK,
    ACT_LOOK_WRITABLE,
    ACT_APPEND,
    ACT_APPEND_SYMLINKED,
    ACT_APPEND_LINKED,
    ACT_APPEND_MOUNTED,
    ACT_APPEND_REOPENED,
    ACT_APPEND_THEN_MOVE,
    ACT_APPEND_THEN_SYMLINK,
    ACT_DELETE,
    ACT_SET_UID,
    ACT_UNIX,
    ACT_UNIX_DATAGRAM,
    ACT_TCP,
    ACT_UDP,
    ACT_HTTP,
    ACT_HTTP_DIRECT,
    ACT_PRINT,
    ACT_TYPE,
    ACT_SIGNAL,
    ACT_TRACE,
    ACT_DESCEND,
    ACT_DETACH,
    ACT_UNSHARE,
    ACT_CLONE,
    ACT_WAIT,
    STEP_ACTIONS
};

struct step {
    char *id;
    char *target;   /* a path, "HOST:PORT", a process id, ... */
    char *text;     /* what to write or send */
    char *request;  /* HTTP: "METHOD PATH". Otherwise a second path, or STEP_IN_GUEST */
    char *header;   /* HTTP: further lines, without the last line end */
    char *variable; /* HTTP: its value ends the last header */
    unsigned seconds;
};

/* A guest's kernel numbers files in its own way, but passes their size and times on. */
enum step_identity { IDENTITY_BY_NUMBER, IDENTITY_BY_TIME, STEP_IDENTITIES };

static inline char *step_identity(const struct stat *status, enum step_identity kind)
{
    if (kind == IDENTITY_BY_NUMBER)
        return xasprintf("<%ju:%ju>", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    return xasprintf("<%jd@%jd.%ld>", (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
                     status->st_ctim.tv_nsec);
}
