/* Builds a Landlock domain from whatever the running kernel offers. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { LANDLOCK_OLDEST_ABI = 2 }; /* Linux 5.19: before it, no rename could cross folders */

/* In a live workspace the broker writes for a process whatever that process's own rules say, so a
 * program finds no Landlock there. riegel's own know this, and say so in a sixth argument. */
#define LANDLOCK_KNOWS_BROKER 0x6c616e646c6f636bULL

enum landlock_grant { LANDLOCK_READ = 1, LANDLOCK_WRITE = 2 };

struct landlock {
    int fd;
    uint64_t handled;
};

/* The kernel's Landlock version, or -1 with errno set. */
int landlock_abi(void);

/* Starts a domain that denies every file access. A scoped domain also cannot signal processes or
 * reach abstract sockets outside itself, on kernels that know how. */
must_check int landlock_begin(struct landlock *domain, bool scoped, struct error *err);
/* Grants LANDLOCK_READ, LANDLOCK_WRITE or both, on a file or on all below a folder. */
must_check int landlock_allow(struct landlock *domain, int fd, unsigned grants, struct error *err);
/* Sets no_new_privs and puts the calling thread into the domain. Closes domain->fd. */
must_check int landlock_enter(struct landlock *domain, struct error *err);
