/* Starts QEMU: a microVM with the shares, one port for the stream, and a console that only prints.
 */
#include "base/guestwire.h"
#include "base/landlock.h"
#include "vm/engine.h"

#include <time.h>

#define MACHINE "microvm,pit=off,pic=off,rtc=on,isa-serial=on,pcie=off,usb=off,ioapic2=off"
#define SANDBOX "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"
/* A panic resets the machine, and a reset ends QEMU. Nothing in the guest is trusted, so its
 * kernel need not spend time on guarding itself. */
#define KERNEL_OPTIONS \
    "console=ttyS0 loglevel=2 panic=-1 reboot=t edd=off pci=off no_timer_check cryptomgr.notests " \
    "mitigations=off init_on_alloc=0 lsm=landlock audit=0 random.trust_cpu=on"

enum { TSC_SAMPLE_NS = 5 * 1000 * 1000, TSC_TRIES = 8, SHARE_FDS_FROM = ENGINE_FD_STREAM + 1 };

struct moment {
    uint64_t ticks, ns;
};

static uint64_t read_tsc(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Keeps the try that was least disturbed. */
static struct moment take_moment(void)
{
    struct moment best = { 0 };
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < TSC_TRIES; i++) {
        struct timespec now;
        uint64_t before = read_tsc();
        clock_gettime(CLOCK_MONOTONIC, &now);
        uint64_t width = read_tsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best.ticks = before + width / 2;
            best.ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        }
    }
    return best;
}

/* An emulated processor shows the host's cycle counter, and the guest cannot measure its rate. */
static double measure_tsc_khz(void)
{
    struct moment start = take_moment();
    nanosleep(&(struct timespec){ .tv_nsec = TSC_SAMPLE_NS }, NULL);
    struct moment end = take_moment();
    return (double)(end.ticks - start.ticks) * 1e6 / (double)(end.ns - start.ns);
}

static printf_like(3, 4) void add_option(struct strv *argv, const char *name, const char *format,
                                         ...)
{
    va_list args;
    va_start(args, format);
    strv_add(argv, name);
    strv_push(argv, xvasprintf(format, args));
    va_end(args);
}

static void add_machine(struct strv *argv, const struct vm_settings *settings)
{
    add_option(argv, "-machine", MACHINE ",memory-backend=ram");
    /* virtiofsd works in the guest's memory, so that must be shared. */
    add_option(argv, "-object", "memory-backend-memfd,id=ram,size=%uM,share=on",
               settings->memory_mib);
    add_option(argv, "-m", "%uM", settings->memory_mib);
    add_option(argv, "-smp", "%u", settings->cpus);
    add_option(argv, "-kernel", VM_KERNEL);
    add_option(argv, "-initrd", VM_INITRAMFS);
    if (settings->accelerated) {
        add_option(argv, "-accel", "kvm");
        /* Nested virtualisation would only be more of the host's kernel to attack. */
        add_option(argv, "-cpu", "host,vmx=off,svm=off");
        add_option(argv, "-append", KERNEL_OPTIONS " -- boot");
    } else {
        add_option(argv, "-accel", "tcg,tb-size=%u", settings->translation_mib);
        add_option(argv, "-cpu", "max,la57=off,svm=off");
        add_option(argv, "-append", KERNEL_OPTIONS " tsc=reliable tsc_early_khz=%.0f -- boot",
                   measure_tsc_khz());
    }
}

static void add_devices(struct strv *argv, const struct share *shares, size_t share_count)
{
    add_option(argv, "-global", "virtio-mmio.force-legacy=false");
    add_option(argv, "-serial", "stdio");
    add_option(argv, "-chardev", "socket,id=stream,fd=%d", ENGINE_FD_STREAM);
    add_option(argv, "-device", "virtio-serial-device,max_ports=2");
    add_option(argv, "-device", "virtserialport,chardev=stream,nr=1");
    for (size_t i = 0; i < share_count; i++) {
        const char *tag = shares[i].tag;
        add_option(argv, "-chardev", "socket,id=%s,fd=%zu", tag, SHARE_FDS_FROM + i);
        add_option(argv, "-device", "vhost-user-fs-device,chardev=%s,tag=%s", tag, tag);
    }
}

static int confine(const struct vm_settings *settings, struct error *err)
{
    const char *devices[] = { "/dev/null", "/dev/urandom", VM_ACCELERATOR, NULL };
    return confined_restrict(settings, LANDLOCK_READ, devices, err);
}

pid_t qemu_start(const struct vm_settings *settings, const struct share *shares, size_t share_count,
                 struct error *err)
{
    cleanup_strv struct strv argv = { 0 };
    strv_add(&argv, settings->qemu);
    strv_split(&argv, "-nodefaults -no-user-config -no-reboot -display none -sandbox " SANDBOX,
               ' ');
    add_machine(&argv, settings);
    add_devices(&argv, shares, share_count);
    int fds[1 + MAX_SHARES] = { ENGINE_FD_STREAM };
    for (size_t i = 0; i < share_count; i++)
        fds[1 + i] = shares[i].socket_fd;
    const struct confined program = { (const char *const *)argv.items, fds, 1 + share_count,
                                      confine };
    return confined_start(&program, settings, err);
}
