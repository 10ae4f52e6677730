/* A microVM's /init: takes the machine from its initramfs to the guest's first process. Like all
 * in a guest, it is no guard. */
#include "guest/boot.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "guest/roles.h"

#include <glob.h>
#include <grp.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <termios.h>

#define CGROUPS "/sys/fs/cgroup"

enum { MODULE_IS_COMPRESSED = 4 }; /* Linux 5.17 */
enum { PORT_WAIT_MS = 120 * 1000, PORT_RETRY_MS = 2 };
enum { USUAL_DESCRIPTORS = 1024, MOST_DESCRIPTORS = 512 * 1024, OWN_PROCESSES = 1 };

static int load_modules(struct error *err)
{
    cleanup(globfree) glob_t found = { 0 };
    glob("/" VM_MODULES "/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        int flags = ends_with(path, ".ko") ? 0 : MODULE_IS_COMPRESSED;
        cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || syscall(SYS_finit_module, fd, "", flags) < 0)
            return error_set(err, errno, "cannot load '%s'", path);
    }
    return 0;
}

/* The driver learns of the port after it has loaded, and later still that the host is there. */
static int open_port(struct error *err)
{
    cleanup_fd int fd = -1;
    for (int64_t end = clock_now_ms() + PORT_WAIT_MS; clock_now_ms() < end;) {
        cleanup(globfree) glob_t found = { 0 };
        if (fd < 0 && glob("/dev/vport*p1", 0, NULL, &found) == 0)
            fd = open(found.gl_pathv[0], O_RDWR | O_NONBLOCK | O_CLOEXEC);
        struct pollfd port = { .fd = fd, .events = POLLOUT };
        if (poll(&port, 1, 0) > 0 && port.revents == POLLOUT)
            return take_fd(&fd);
        poll(NULL, 0, PORT_RETRY_MS);
    }
    return error_set(err, 0, "the port to the host did not appear");
}

static int write_setting(const char *path, const char *text, struct error *err)
{
    cleanup_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || fs_write_fd(fd, text, strlen(text)) < 0)
        return error_set(err, errno, "cannot set '%s'", path);
    return 0;
}

static int limit_processes(uint64_t limit, struct error *err)
{
    cleanup_free char *most = xasprintf("%llu", (unsigned long long)limit + OWN_PROCESSES);
    if (boot_mount("cgroup2", CGROUPS, "cgroup2", MS_NOSUID | MS_NODEV, NULL, err) < 0 ||
        write_setting(CGROUPS "/cgroup.subtree_control", "+pids", err) < 0)
        return -1;
    if (mkdir(CGROUPS "/run", 0755) < 0)
        return error_set(err, errno, "cannot set limits.processes");
    if (write_setting(CGROUPS "/run/pids.max", most, err) < 0)
        return -1;
    return write_setting(CGROUPS "/run/cgroup.procs", "0", err);
}

static int settle_in(const struct vm_settings *settings, struct error *err)
{
    const gid_t others = GUEST_OTHER_GROUPS;
    if (sethostname(settings->host_name, strlen(settings->host_name)) < 0 ||
        setgroups(settings->more_groups, &others) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ USUAL_DESCRIPTORS, MOST_DESCRIPTORS }) < 0)
        return error_set(err, errno, "cannot set up the guest");
    return settings->processes ? limit_processes(settings->processes, err) : 0;
}

/* Returns the port. */
static int boot(struct vm_settings *settings, struct error *err)
{
    umask(0);
    if (load_modules(err) < 0 || boot_mount("dev", "/dev", "devtmpfs", MS_NOSUID, NULL, err) < 0 ||
        boot_mount(VM_SHARE_CACHED, BOOT_CACHED, "virtiofs", MS_NOSUID | MS_NODEV, NULL, err) < 0 ||
        vm_settings_read(settings, BOOT_CACHED VM_SETTINGS, err) < 0 || boot_clock_start(err) < 0 ||
        boot_tree_enter(settings, err) < 0 || settle_in(settings, err) < 0)
        return -1;
    return open_port(err);
}

int boot_main(char **words, struct error *err)
{
    if (getpid() != 1 || *words || access("/" VM_MODULES, F_OK) < 0)
        return error_set(err, 0, "only a microVM's kernel can start this");
    cleanup_vm_settings struct vm_settings settings = { 0 };
    int port_fd = boot(&settings, err);
    cleanup_free char *port = xasprintf("%d", port_fd);
    if (port_fd < 0 ||
        init_main((char *[]){ port, port, settings.gated ? "gate" : NULL, NULL }, err) < 0)
        error_print(err);
    /* To exit would be a panic, whose report would push the reason out of the relay's log. */
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT);
    return GUEST_EXIT_FAILED;
}
