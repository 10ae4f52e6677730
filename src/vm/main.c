/* riegel-vm: the relay's engine for the vm tier. It runs in the native cell, with the guest's
 * stream as a descriptor, and lasts as long as QEMU and the file servers all do. */
#include "vm/engine.h"

#include <string.h>
#include <sys/wait.h>

/* Returns when the first child has ended. The others die with this process. */
static int run_machine(struct error *err)
{
    cleanup_vm_settings struct vm_settings settings = { 0 };
    if (vm_settings_read(&settings, VM_SETTINGS, err) < 0)
        return error_hint(err, "riegel-vm is a part of riegel, and cannot run by itself");
    if (pins_check_boot_files(&settings, err) < 0)
        return -1;
    struct share shares[MAX_SHARES] = { { .tag = VM_SHARE_CACHED }, { .tag = VM_SHARE_EXACT } };
    size_t count = settings.exact_folders.count ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        if (share_start(&shares[i], &settings, err) < 0)
            return -1;
    pid_t qemu = qemu_start(&settings, shares, count, err);
    if (qemu < 0)
        return -1;
    int status = 0;
    pid_t ended = wait(&status);
    const char *name = ended == qemu ? "QEMU" : "virtiofsd";
    if (WIFSIGNALED(status))
        return error_set(err, 0, "%s died: %s", name, strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? error_set(err, 0, "%s failed", name) : 0;
}

/* The stream stays open until here, so the relay hears of the end only after the reason. */
int main(void)
{
    struct error err;
    if (run_machine(&err) == 0)
        return 0;
    error_print(&err);
    return 1;
}
