/* The capabilities that a process has in the cell's user namespace. */
#include "cell/privileges.h"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define BIT(capability) (1U << (capability))

/* Overlayfs works with the capabilities of whoever mounted it, hence the first four. */
#define FOR_SETUP \
    (BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) | BIT(CAP_FSETID) | \
     BIT(CAP_SETPCAP) | BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_NET_ADMIN) | BIT(CAP_SYS_PTRACE) | \
     BIT(CAP_SYS_ADMIN) | BIT(CAP_SYS_RESOURCE))

/* Root cannot map itself into a further user namespace without this. */
#define FOR_ENGINE BIT(CAP_SETFCAP)

static int set_capabilities(uint32_t held, uint32_t inheritable)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[2] = { { held, held, inheritable } };
    return (int)syscall(SYS_capset, &header, sets);
}

int privileges_keep_across_exec(void)
{
    /* Root would regain everything at exec, and gaining clears the parent-death signal. */
    if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) < 0 ||
        set_capabilities(FOR_SETUP | FOR_ENGINE, FOR_SETUP | FOR_ENGINE) < 0)
        return -1;
    for (unsigned capability = 0; capability < 32; capability++)
        if (((FOR_SETUP | FOR_ENGINE) & BIT(capability)) &&
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
            return -1;
    return 0;
}

int privileges_hold_back(bool back)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[2] = { { 0 } };
    if (syscall(SYS_capget, &header, sets) < 0)
        return -1;
    sets[0].effective = sets[0].permitted & ~(back ? FOR_ENGINE : 0);
    return (int)syscall(SYS_capset, &header, sets);
}

int privileges_keep_ptrace(void)
{
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL || capability <= CAP_SYS_ADMIN)
        return -1;
    return set_capabilities(BIT(CAP_SYS_PTRACE), 0);
}

int privileges_drop_all(void)
{
    return set_capabilities(0, 0);
}

bool privileges_are_gone(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[2] = { { 1, 1, 1 }, { 1, 1, 1 } };
    return syscall(SYS_capget, &header, sets) == 0 && !sets[0].permitted && !sets[1].permitted &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
}
