/* What a microVM is made of on this host, and how large it is. */
#include "tier/vm_machine.h"

#include "base/spawn.h"
#include "base/text.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>

#define VIRTIOFSD "/usr/lib/qemu/virtiofsd"
/* KVM without the processor's help. It makes a machine, in which a distribution's kernel hangs. */
#define PAGE_TABLE_KVM "/sys/module/kvm_pvm"

enum {
    MIB = 1 << 20,
    USUAL_MIB = 4096,
    SMALLEST_MIB = 256,
    ENGINE_MIB = 96, /* QEMU, the file servers and the relay */
    TRANSLATION_MIB = 256,
    ENGINE_THREADS = 32, /* of the same, and one more for each processor */
    MOST_CPUS = 64,
};

int vm_machine_find_programs(struct vm_settings *settings, const struct places *places,
                             struct error *err)
{
    struct utsname system;
    if (uname(&system) < 0 || !streq(system.machine, "x86_64")) {
        error_set(err, 0, "QEMU has a microVM only for x86-64");
        return error_hint(err, "the gvisor tier also puts a kernel between the command and yours");
    }
    settings->qemu = spawn_find(places, "qemu-system-x86_64", err);
    if (!settings->qemu)
        return error_hint(err, "install QEMU: apt install qemu-system-x86");
    settings->virtiofsd = spawn_find(places, VIRTIOFSD, err);
    if (!settings->virtiofsd)
        return error_hint(err,
                          "riegel needs the virtiofsd that came with QEMU up to 7.2; on Debian 12: "
                          "apt install qemu-system-common");
    return 0;
}

int vm_machine_try_kvm(struct error *err)
{
    if (access(PAGE_TABLE_KVM, F_OK) == 0) {
        error_set(err, 0, "cannot use " VM_ACCELERATOR ": it is PVM, which needs a special guest");
        return error_hint(err, "use a machine whose processor offers virtualisation");
    }
    cleanup_fd int fd = open(VM_ACCELERATOR, O_RDWR | O_CLOEXEC);
    cleanup_fd int machine_fd = fd < 0 ? -1 : (int)TEMP_FAILURE_RETRY(ioctl(fd, KVM_CREATE_VM, 0));
    if (machine_fd >= 0)
        return 0;
    error_set(err, errno, "cannot use " VM_ACCELERATOR);
    if (err->code == EACCES)
        return error_hint(err, "join its group and log in again: sudo adduser $USER kvm");
    return error_hint(err, "switch on virtualisation in the firmware or the outer hypervisor");
}

void vm_machine_measure(struct vm_room *room)
{
    cpu_set_t allowed;
    room->host_cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint64_t)CPU_COUNT(&allowed) : 1;
    room->host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static int size_memory(struct vm_settings *settings, const struct vm_room *room, struct error *err)
{
    uint64_t host_mib = room->host_bytes / MIB;
    uint64_t limit_mib = room->limit_bytes / MIB;
    uint64_t translation_mib = settings->accelerated ? 0 : TRANSLATION_MIB;
    uint64_t guest_mib = MAX(MIN(host_mib / 2, USUAL_MIB), SMALLEST_MIB);
    if (room->limit_bytes) {
        translation_mib = MIN(translation_mib, limit_mib / 8);
        if (limit_mib < SMALLEST_MIB + ENGINE_MIB + translation_mib) {
            error_set(err, 0, "limits.memory leaves a microVM too little");
            return error_hint(err, "raise it to 512M or more");
        }
        guest_mib = MIN(limit_mib - ENGINE_MIB - translation_mib, host_mib);
    }
    settings->memory_mib = (uint32_t)guest_mib;
    settings->translation_mib = (uint32_t)translation_mib;
    return 0;
}

int vm_machine_size(struct vm_settings *settings, const struct vm_room *room, struct error *err)
{
    /* Emulated processors each translate, and wait for one another: more are had only by asking. */
    uint64_t wanted = room->limit_millicpus   ? howmany(room->limit_millicpus, 1000)
                      : settings->accelerated ? MOST_CPUS
                                              : 1;
    settings->cpus = (uint32_t)MIN(wanted, MIN(room->host_cpus, MOST_CPUS));
    settings->processes = room->limit_processes;
    if (room->limit_processes && room->limit_processes < ENGINE_THREADS + settings->cpus) {
        error_set(err, 0, "limits.processes leaves a microVM's engine too few threads");
        return error_hint(err, "raise it to %u or more", ENGINE_THREADS + settings->cpus);
    }
    return size_memory(settings, room, err);
}
