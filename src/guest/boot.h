/* What the files that boot a microVM share. */
#pragma once

#include "tier/vm_settings.h"

/* Where the shares are mounted, in the initramfs. */
#define BOOT_CACHED "/" VM_SHARE_CACHED
#define BOOT_EXACT "/" VM_SHARE_EXACT

/* Mounts on a folder, which it makes if need be. */
must_check int boot_mount(const char *source, const char *target, const char *type,
                          unsigned long flags, const char *options, struct error *err);
/* Builds the guest's tree from the shares, and makes it the root. /dev is moved into it. */
must_check int boot_tree_enter(const struct vm_settings *settings, struct error *err);

/* Sets the clock by the host's, and leaves a process behind that keeps it so. Call it while the
 * initramfs is still the root. */
must_check int boot_clock_start(struct error *err);
