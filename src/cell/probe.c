/* Tries forbidden things from the command's process, before the command runs. */
#include "cell/probe.h"

#include "base/text.h"
#include "cell/privileges.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

struct probe {
    const char *what;
    bool (*works)(void);
};

static bool opens(const char *path, int flags)
{
    cleanup_fd int fd = open(path, flags | O_CLOEXEC, 0600);
    return fd >= 0;
}

static bool is_writable(const char *path)
{
    return opens(path, O_WRONLY | O_TMPFILE) || opens(path, O_WRONLY | O_NONBLOCK);
}

static bool keeps_privileges(void)
{
    return !privileges_are_gone();
}

static bool sees_outer_processes(void)
{
    return getppid() != 1;
}

static bool looks_into_first_process(void)
{
    return opens("/proc/1/mem", O_RDONLY) || opens("/proc/1/root/.", O_PATH);
}

static bool passes_landlock(void)
{
    return is_writable("/dev");
}

static bool has_outer_network(void)
{
    struct ifreq found[8];
    struct ifconf list = { .ifc_len = sizeof found, .ifc_req = found };
    cleanup_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCGIFCONF, &list) < 0)
        return true;
    for (size_t i = 0; i < (size_t)list.ifc_len / sizeof *found; i++)
        if (!streq(found[i].ifr_name, "lo") && !starts_with(found[i].ifr_name, "lo:"))
            return true;
    return false;
}

static bool makes_namespace(void)
{
    return unshare(CLONE_NEWUSER) == 0;
}

static bool types_into_terminal(void)
{
    return ioctl(-1, TIOCSTI, "") == 0 || errno != EPERM;
}

static bool makes_datagram_socket(void)
{
    cleanup_fd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0;
}

static bool makes_unlisted_call(void)
{
    return syscall(SYS_openat2, -1, NULL, NULL, 0) >= 0 || errno != ENOSYS;
}

static int breach(const char *what, const char *path, struct error *err)
{
    error_set(err, 0, "the cell does not hold: the start-up probe could %s%s", what, path);
    return error_hint(err,
                      "nothing was run; please report this with the output of 'riegel doctor'");
}

static int try_all(const struct probe *probes, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (probes[i].works())
            return breach(probes[i].what, "", err);
    return 0;
}

int probe_walls(const struct cell_plan *plan, struct error *err)
{
    static const struct probe probes[] = {
        { "keep its privileges", keeps_privileges },
        { "see processes outside", sees_outer_processes },
        { "look into the first process", looks_into_first_process },
        { "write past Landlock", passes_landlock },
        { "see a network outside", has_outer_network },
    };
    for (size_t i = 0; i < plan->unwritable.count; i++)
        if (is_writable(plan->unwritable.items[i]))
            return breach("write to ", plan->unwritable.items[i], err);
    return try_all(probes, ARRAY_SIZE(probes), err);
}

int probe_filter(struct error *err)
{
    static const struct probe probes[] = {
        { "make a namespace", makes_namespace },
        { "type into a terminal", types_into_terminal },
        { "make a unix datagram socket", makes_datagram_socket },
        { "make a system call that is not listed", makes_unlisted_call },
    };
    return try_all(probes, ARRAY_SIZE(probes), err);
}
