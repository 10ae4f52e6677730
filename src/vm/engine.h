/* What the files of riegel-vm share. */
#pragma once

#include "tier/vm_settings.h"

#include <sys/types.h>

enum { MAX_SHARES = 2 };

struct share {
    const char *tag;
    int socket_fd; /* connected to its server, for QEMU */
    int pinned_fd;
};

/* confined.c */
struct confined {
    const char *const *argv;
    const int *fds; /* become 3, 4, ... */
    size_t fd_count;
    /* Runs in the child, just before the program. */
    int (*confine)(const struct vm_settings *settings, struct error *err);
};
/* Returns the pid. A child that cannot run its program says why, and exits. */
must_check pid_t confined_start(const struct confined *program, const struct vm_settings *settings,
                                struct error *err);
/* Enters a Landlock domain that grants `grants` on the shared paths, reading and
 * writing of `files` (ended by NULL), and nothing else of /proc, /sys and /dev. */
must_check int confined_restrict(const struct vm_settings *settings, unsigned grants,
                                 const char *const *files, struct error *err);

/* pins.c: fails unless the kernel and the initramfs have their pinned hashes. */
must_check int pins_check_boot_files(const struct vm_settings *settings, struct error *err);

/* share.c: starts the server for share->tag, and sets share->socket_fd. */
must_check pid_t share_start(struct share *share, const struct vm_settings *settings,
                             struct error *err);

/* qemu.c */
must_check pid_t qemu_start(const struct vm_settings *settings, const struct share *shares,
                            size_t share_count, struct error *err);
