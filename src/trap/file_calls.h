/* The system calls that change files, which the filter of a live workspace traps. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

#define OPEN_CHANGES (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)

/* None of these calls has a sixth argument. With this value there, a call is not trapped: it meets
 * the read-only mount, exactly as if the broker had let it continue. See preload/shim.c. */
#define FILE_CALL_UNTRAPPED 0x72696567656c2121ULL

/* With this value plus its umask there, a caller spares the broker from looking the mask up. */
#define FILE_CALL_UMASK 0x756d61736b3d0000ULL

struct file_call {
    const char *name;
    unsigned argument; /* with `bits`: trapped only if that argument has one of them set */
    unsigned bits;
};

static const struct file_call file_calls[] = {
    { "open", 1, OPEN_CHANGES }, { "openat", 2, OPEN_CHANGES }, { "access", 1, W_OK },
    { "faccessat", 2, W_OK },    { "faccessat2", 2, W_OK },     { .name = "creat" },
    { .name = "truncate" },      { .name = "mkdir" },           { .name = "mkdirat" },
    { .name = "mknod" },         { .name = "mknodat" },         { .name = "rmdir" },
    { .name = "unlink" },        { .name = "unlinkat" },        { .name = "rename" },
    { .name = "renameat" },      { .name = "renameat2" },       { .name = "link" },
    { .name = "linkat" },        { .name = "symlink" },         { .name = "symlinkat" },
    { .name = "chmod" },         { .name = "fchmod" },          { .name = "fchmodat" },
    { .name = "chown" },         { .name = "fchown" },          { .name = "lchown" },
    { .name = "fchownat" },      { .name = "utime" },           { .name = "utimes" },
    { .name = "futimesat" },     { .name = "utimensat" },       { .name = "setxattr" },
    { .name = "lsetxattr" },     { .name = "fsetxattr" },       { .name = "removexattr" },
    { .name = "lremovexattr" },  { .name = "fremovexattr" },    { .name = "bind" },
};
