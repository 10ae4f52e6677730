/* What the supervisor tells riegel-vm and the guest's boot code, in a file that both can read. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/inside.h"
#include "base/strv.h"

#define VM_DIR INSIDE_DIR "/vm"
#define VM_ENGINE VM_DIR "/riegel-vm"
#define VM_SETTINGS VM_DIR "/settings"
#define VM_KERNEL VM_DIR "/kernel"
#define VM_INITRAMFS VM_DIR "/initramfs"
#define VM_CLOCK VM_DIR "/clock" /* a folder that the guest touches to learn the time */
#define VM_ACCELERATOR "/dev/kvm"

/* The cell's files reach the guest through two shares. The guest may keep what it has learnt from
 * the first for a second. It keeps nothing from the second, which serves a live workspace: there
 * the broker can give a name another inode in the middle of a call. */
#define VM_SHARE_CACHED "cached"
#define VM_SHARE_EXACT "exact"

/* In the initramfs: the modules to load, in the order of their names. */
#define VM_MODULES "modules"

enum vm_boot_file { VM_FILE_KERNEL, VM_FILE_INITRAMFS, VM_BOOT_FILES };
enum { VM_SETTINGS_MAX_BYTES = 1 << 20 };

struct vm_settings {
    char *qemu, *virtiofsd, *host_name;
    struct digest pins[VM_BOOT_FILES];
    char *remedy; /* for a file that differs from its pin */
    bool accelerated;
    bool gated;       /* the guest runs the command gate */
    bool more_groups; /* the user has groups, which the cell shows as "nogroup" */
    uint32_t memory_mib, cpus;
    uint32_t translation_mib; /* under emulation: the room for translated code */
    uint64_t processes;       /* 0 for no limit */
    /* The guest's tree starts empty. All the lists hold absolute paths. */
    struct strv own_folders;   /* are in the guest's memory */
    struct strv shared;        /* come from the first share, with all below them */
    struct strv read_only;     /* those of them that the guest is to mount so */
    struct strv exact_folders; /* go on top: the second share, which is absent if there are none */
};

#define cleanup_vm_settings cleanup(vm_settings_free)

void vm_settings_free(struct vm_settings *settings);
void vm_settings_pack(const struct vm_settings *settings, struct buf *out);
/* Zero *settings first. */
must_check int vm_settings_read(struct vm_settings *settings, const char *path, struct error *err);
