/* The vm tier: the cell's command is the relay, whose engine boots a microVM on the cell's files.
 */
#include "base/path.h"
#include "base/text.h"
#include "cell/trail.h"
#include "record/event.h"
#include "run/guest.h"
#include "run/steer.h"
#include "run/tier.h"
#include "tier/vm_boot_files.h"
#include "tier/vm_machine.h"

#include <sys/utsname.h>

struct vm {
    struct vm_settings settings;
    struct vm_kernel kernel;
    struct vm_boot_files files;
};

static void vm_free(struct vm *vm)
{
    vm_settings_free(&vm->settings);
    vm_kernel_free(&vm->kernel);
    vm_boot_files_free(&vm->files);
}

static int find_parts(struct vm *vm, const struct places *places, struct error *err)
{
    if (vm_machine_find_programs(&vm->settings, places, err) < 0 ||
        vm_kernel_find(&vm->kernel, err) < 0)
        return -1;
    return 0;
}

static char *check(const struct places *places, struct error *err)
{
    cleanup(vm_free) struct vm vm = { 0 };
    if (find_parts(&vm, places, err) < 0)
        return NULL;
    if (vm_machine_try_kvm(err) == 0)
        return xasprintf("QEMU on KVM, with Linux %s", vm.kernel.release);
    return xasprintf("QEMU with Linux %s, emulated and slow (%s; %s)", vm.kernel.release,
                     err->message, err->hint);
}

static int size_guest(struct vm_settings *settings, const struct policy *policy, struct error *err)
{
    const struct policy_rule *processes = policy_setting(policy, "limits.processes");
    bool chosen = processes && processes->origin.layer != LAYER_DEFAULT;
    struct vm_room room = { .limit_bytes = policy->limits.memory_bytes,
                            .limit_millicpus = policy->limits.millicpus,
                            .limit_processes = chosen ? policy->limits.processes : 0 };
    vm_machine_measure(&room);
    return vm_machine_size(settings, &room, err);
}

static int begin(struct run *run, struct error *err)
{
    struct vm *vm = run->tier_state = xcalloc(1, sizeof *vm);
    if (find_parts(vm, &run->places, err) < 0)
        return error_wrap(err, "the vm tier is not available");
    struct error why_not;
    vm->settings.accelerated = vm_machine_try_kvm(&why_not) == 0;
    cleanup_free char *program = places_own_file("riegel-guest", err);
    if (!program || size_guest(&vm->settings, run->policy, err) < 0 ||
        vm_boot_files_get(&vm->files, &run->places, &vm->kernel, program, err) < 0)
        return -1;
    memcpy(vm->settings.pins, vm->files.digests, sizeof vm->settings.pins);
    vm->settings.remedy = take_ptr(&vm->files.remedy);
    if (!vm->settings.accelerated && !run->quiet)
        say("warning: %s; the guest is emulated, which is slow and a weaker wall", why_not.message);
    return 0;
}

/* What stands for this path in the guest's tree: as much of it as lies directly in the root, or in
 * a folder that the guest has of its own. */
static returns_memory char *shared_part(const struct vm_settings *settings, const char *path)
{
    size_t start = 0;
    for (size_t i = 0; i < settings->own_folders.count; i++)
        if (path_within(path, settings->own_folders.items[i]))
            start = strlen(settings->own_folders.items[i]);
    return xstrndup(path, path[start] ? (size_t)(strchrnul(path + start + 1, '/') - path) : start);
}

static void share(struct vm_settings *settings, const char *path)
{
    if (!streq(path, "/dev") && !streq(path, "/proc") && !streq(path, "/sys") &&
        !strv_contains(&settings->own_folders, path) && !strv_contains(&settings->shared, path))
        strv_add(&settings->shared, path);
}

/* The gate trusts a program's name only on a read-only mount, so it needs to see the cell's. */
static void mirror_mounts(struct vm_settings *settings, const struct run *run)
{
    const char *git = run->places.git_common_dir;
    share(settings, run->places.workspace);
    if (git && !path_within(git, run->places.workspace))
        share(settings, git);
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        if (mount->kind != CELL_BIND || (mount->flags & (CELL_DEVICE | CELL_SOCKET)) ||
            path_within(mount->target, VM_DIR) ||
            path_within(mount->target, run->places.workspace) ||
            (git && path_within(mount->target, git)))
            continue;
        share(settings, mount->target);
        if (!(cell_plan_covering(&run->plan, mount->target)->flags & CELL_WRITABLE))
            strv_add(&settings->read_only, mount->target);
    }
}

static void lay_out(struct vm_settings *settings, const struct run *run)
{
    cleanup_free char *runtime = xasprintf("/run/user/%u", getuid());
    const char *const temporary[] = { "/tmp", "/var/tmp", "/dev/shm", runtime };
    for (size_t i = 0; i < ARRAY_SIZE(temporary); i++)
        if (cell_plan_covering(&run->plan, temporary[i])->kind == CELL_TMPFS)
            strv_add(&settings->own_folders, temporary[i]);
        else
            strv_add(&settings->shared, temporary[i]);
    strv_add(&settings->shared, "/var");
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        cleanup_free char *part = shared_part(settings, run->plan.mounts[i].target);
        share(settings, part);
    }
    if (settings->gated)
        mirror_mounts(settings, run);
    if (run->policy->workspace.mode != MODE_LIVE)
        return;
    const char *git = run->places.git_common_dir;
    strv_add(&settings->exact_folders, run->places.workspace);
    if (git && !path_within(git, run->places.workspace))
        strv_add(&settings->exact_folders, git);
}

static void record_machine(struct run *run, const struct vm *vm)
{
    const struct digest *digests = vm->files.digests;
    cleanup_free char *detail =
        xasprintf("%s, %u MiB, %u processor%s; Linux %s sha256:%s; initramfs sha256:%s",
                  vm->settings.accelerated ? "KVM" : "emulated", vm->settings.memory_mib,
                  vm->settings.cpus, vm->settings.cpus == 1 ? "" : "s", vm->kernel.release,
                  digests[VM_FILE_KERNEL].hex, digests[VM_FILE_INITRAMFS].hex);
    run_record(run,
               &(struct record_event){
                   .kind = RECORD_RUN, .decision = RECORD_NOTE, .target = "vm", .detail = detail });
}

static int plan_settings(struct run *run, struct vm_settings *settings, struct error *err)
{
    struct utsname system = { .nodename = "localhost" };
    uname(&system);
    settings->host_name = xstrdup(system.nodename);
    settings->more_groups = getgroups(0, NULL) > 0;
    settings->gated = run_steer_needs_gate(run);
    lay_out(settings, run);
    cleanup_buf struct buf packed = BUF_INIT(VM_SETTINGS_MAX_BYTES);
    vm_settings_pack(settings, &packed);
    if (packed.overflow) {
        error_set(err, 0, "too many paths directly in /, /tmp and their like are granted");
        return error_hint(err, "grant a folder that holds them");
    }
    cell_plan_file(&run->plan, VM_SETTINGS, packed.data, packed.length, 0);
    return 0;
}

/* It was found on the host and is run in the cell, where the same path could lead to the private
 * home, and so to what an earlier cell has put there. */
static int pin_program(const struct run *run, char **program, struct error *err)
{
    cleanup_free char *found = *program;
    *program = places_resolve(found);
    if (trail_is_shown(&run->plan, *program))
        return 0;
    error_set(err, 0, "the vm tier cannot run '%s': the cell does not see it", *program);
    return error_hint(err, "grant its installation with --read");
}

static int prepare(struct run *run, struct error *err)
{
    struct vm *vm = run->tier_state;
    cleanup_free char *program = places_own_file("riegel-vm", err);
    if (!program || pin_program(run, &vm->settings.qemu, err) < 0 ||
        pin_program(run, &vm->settings.virtiofsd, err) < 0)
        return -1;
    cell_plan_add(&run->plan, CELL_BIND, VM_ENGINE, program, 0);
    cell_plan_add(&run->plan, CELL_BIND, VM_KERNEL, vm->files.paths[VM_FILE_KERNEL], 0);
    cell_plan_add(&run->plan, CELL_BIND, VM_INITRAMFS, vm->files.paths[VM_FILE_INITRAMFS], 0);
    cell_plan_add(&run->plan, CELL_TMPFS, VM_CLOCK, "500", CELL_WRITABLE);
    if (vm->settings.accelerated)
        cell_plan_add(&run->plan, CELL_BIND, VM_ACCELERATOR, VM_ACCELERATOR, CELL_DEVICE);
    record_machine(run, vm);
    cleanup_strv struct strv engine = { 0 };
    strv_add(&engine, VM_ENGINE);
    return plan_settings(run, &vm->settings, err) < 0 ? -1 : run_guest_within(run, &engine, err);
}

static int check_mount(const struct run *run, const char *target, struct error *err)
{
    const struct vm *vm = run->tier_state;
    cleanup_free char *part = shared_part(&vm->settings, target);
    if (strv_contains(&vm->settings.shared, part))
        return 0;
    error_set(err, 0, "the vm tier cannot add '%s' to a running guest", part);
    return error_hint(err, "start the run again with --read, or move it below your home");
}

static void finish(struct run *run)
{
    if (run->tier_state)
        vm_free(run->tier_state);
    free(take_ptr(&run->tier_state));
}

const struct tier vm_tier = {
    .image = TIER_NO_IMAGE,
    .has_guest = true,
    .has_gate = true,
    .check = check,
    .check_mount = check_mount,
    .part = { .begin = begin, .prepare = prepare, .finish = finish },
};
