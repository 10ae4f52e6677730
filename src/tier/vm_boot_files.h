/* The kernel and initramfs of a microVM: put together once, and pinned by hash. */
#pragma once

#include "base/digest.h"
#include "base/places.h"
#include "tier/vm_kernel.h"
#include "tier/vm_settings.h"

struct vm_boot_files {
    char *folder;
    char *remedy; /* for a file that differs from its pin */
    char *paths[VM_BOOT_FILES];
    struct digest digests[VM_BOOT_FILES];
};

#define cleanup_vm_boot_files cleanup(vm_boot_files_free)

void vm_boot_files_free(struct vm_boot_files *files);
/* Makes the files in the state folder unless they exist for this very kernel and this `program`,
 * which becomes /init. The digests are the pins, which riegel-vm checks. Zero *files first. */
must_check int vm_boot_files_get(struct vm_boot_files *files, const struct places *places,
                                 const struct vm_kernel *kernel, const char *program,
                                 struct error *err);
